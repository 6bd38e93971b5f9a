"""Other people's TensorFlow code under a capture, and models that must still export."""

import importlib.util
import warnings
from unittest import mock

import keras
import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorflow.python.framework import kernels

import scoped_summary as ss
from scoped_summary import testing
from scoped_summary.graph import private
from tests import support, tf_support
from tests.tf_support import v1

DATA = np.ones((8, 3), np.float32), np.ones((8, 1), np.float32)


class OverlayTest(tf_support.GraphTestCase):
    def tags_of_two(self, build):
        found = []
        for name in ("round0/first", "round0/second"):
            summary = ss.ScopedSummary(name)
            with v1.variable_scope(name), summary.current_scope(), summary.capture():
                build(summary)
            found.append({entry.field.tag for entry in summary._entries(None)})
        self.assertEqual(*found)
        return found[0]

    def test_slims_own_network(self):
        slim = support.require("tf_slim")

        def build(summary):
            with slim.arg_scope([slim.fully_connected], outputs_collections=summary.scope):
                net = slim.stack(tf.ones([2, 3]), slim.fully_connected, [4, 2], scope="fc")
            end_points = slim.utils.convert_collection_to_dict(summary.scope)
            for end_point, tensor in end_points.items():
                v1.summary.histogram(f"activations/{end_point}", tensor)
                summary.scalar(f"direct/{end_point}", tf.reduce_mean(tensor))
            slim.summaries.add_zero_fraction_summaries(end_points.values(), prefix="sparsity")
            for variable in slim.get_trainable_variables(summary.scope):
                v1.summary.histogram(f"{variable.op.name}_gradient", tf.gradients(net, variable)[0])
                v1.summary.histogram(variable.name, variable)
                with tf.name_scope(variable.op.name):
                    v1.summary.scalar("norm", tf.norm(variable))

        tags = self.tags_of_two(build)
        self.assertLen(tags, 18)
        self.assertContainsSubset(["activations/fc/fc_1", "fc/fc_2/weights_gradient"], tags)

    def test_a_scope_is_not_cut_out_of_a_users_own_word(self):
        summary = ss.ScopedSummary()
        names = ["subnet/dense", "net/density", "net/other", "a/net", "internet/dense/x"]
        with tf.name_scope("net"), summary.current_scope():
            tf.constant(0, name="dense")
            summary.scalar("net/dense", 1)
            with summary.capture():
                for name in names:
                    v1.summary.scalar(name, 1)
        self.assertCountEqual(testing.evaluate(summary), ["net/dense", *names])

    def test_a_v1_summarys_op_has_its_usual_name(self):
        with ss.ScopedSummary().capture():
            self.assertEqual(v1.summary.scalar("loss", 1).op.name, "loss")

    @absltest.skipUnless(importlib.util.find_spec("tensorflow_estimator"), "Estimator is gone")
    def test_a_canned_estimator_has_one_loss(self):
        summary, column = ss.ScopedSummary(), tf.feature_column.numeric_column("x", [3])
        estimator = tf.estimator.DNNClassifier([2], [column], model_dir=str(self.logdir))
        with summary.capture():
            estimator.train(lambda: ({"x": tf.ones([2, 3])}, tf.ones([2, 1], tf.int32)), steps=1)
        self.assertEqual(
            [tag for tag in ss.read(self.logdir).tags(".") if tag[:4] == "loss"], ["loss"]
        )


class WritersTest(tf_support.TestCase):
    def test_keras_own_callback_keeps_its_logs(self):
        model, summary = keras.Sequential([keras.layers.Dense(1)]), ss.ScopedSummary()
        model.compile("sgd", "mse")
        callback = keras.callbacks.TensorBoard(str(self.logdir), write_graph=False)
        with self.assertWarnsOnce(r"several steps.*run.get_logdir\(\)"), summary.capture():
            losses = model.fit(*DATA, epochs=3, verbose=0, callbacks=[callback]).history["loss"]
        np.testing.assert_allclose(
            ss.read(self.logdir).scalars("train", "epoch_loss").values, losses
        )

    @parameterized.parameters(True, False)
    def test_a_traced_loop_with_its_own_writer(self, counts_in_variable):
        summary, step = ss.ScopedSummary(), tf.Variable(0, dtype=tf.int64)
        writer = tf.summary.create_file_writer(str(self.logdir))

        @tf.function
        def train():
            with summary.capture(), writer.as_default():
                for turn in tf.range(3, dtype=tf.int64):
                    tf.summary.scalar("loss", turn, step if counts_in_variable else turn)
                    step.assign_add(1)
            return summary.collect()

        with self.assertWarnsOnce("'loss' was logged for several steps"):
            self.assertEqual(testing.parse(train()), {"loss": 1})
        writer.close()
        theirs = ss.read(self.logdir).scalars(".", "while/loss")
        self.assertEqual(theirs.steps.tolist(), [0, 1, 2])

    @parameterized.parameters(0, 1)
    def test_a_traced_loop_warns_only_if_it_counts_its_step_variable(self, counts):
        summary, step = ss.ScopedSummary(), tf.Variable(0, dtype=tf.int64)

        @tf.function
        def train():
            with summary.capture():
                for turn in tf.range(3):
                    if turn > 0:
                        tf.summary.scalar("loss", turn, step)
                    if counts:
                        step.assign_add(1)
            return summary.collect()

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.assertEqual(testing.parse(train()), {"loss": 1.5})
        self.assertLen([each for each in caught if "several steps" in str(each.message)], counts)

    def test_a_writer_that_is_made_the_default_again_or_between_captures(self):
        outer, inner = ss.ScopedSummary(), ss.ScopedSummary()
        writer = tf.summary.create_file_writer(str(self.logdir))
        with writer.as_default(), outer.capture():
            writer.set_as_default()
            tf.summary.scalar("loss", 1, 0)
        with outer.capture(), writer.as_default(), inner.capture():
            tf.summary.scalar("loss", 2, 1)
        writer.close()
        self.assertEqual(ss.read(self.logdir).scalars(".", "loss").values.tolist(), [1, 2])

    def test_one_step_for_each_collect_is_quiet_and_an_outer_writer_gets_nothing(self):
        summary, writer = ss.ScopedSummary(), tf.summary.create_file_writer(str(self.logdir))

        @tf.function
        def unroll(step):
            for turn in tf.range(3):
                tf.summary.scalar("state", turn, step)
            return summary.collect()

        with writer.as_default(), summary.capture():
            for step in range(2):
                tf.summary.scalar("loss", step, step)
                tf.summary.scalar("loss", step, step)
                self.assertEqual(testing.parse(summary.collect()), {"loss": step})
            self.assertEqual(testing.parse(unroll(tf.constant(7, tf.int64))), {"state": 1})
        writer.close()
        self.assertEmpty(ss.read(self.logdir).tags("."))

    @parameterized.parameters(True, False)
    def test_a_capture_and_its_scope_reach_the_replicas(self, is_traced):
        summary, strategy = ss.ScopedSummary(), tf_support.mirrored()

        def replica():
            tf.summary.scalar("id", tf.distribute.get_replica_context().replica_id_in_sync_group)

        def step():
            with tf.name_scope("candidate"), summary.current_scope(), summary.capture():
                strategy.run(replica)
            return summary.collect()

        self.assertEqual(testing.parse((tf.function(step) if is_traced else step)()), {"id": 0.5})

    def test_a_capture_around_a_mirrored_fit(self):
        class Theirs(keras.layers.Layer):
            def call(self, x):
                tf.summary.scalar("mean", tf.reduce_mean(x))
                return x

        summary = ss.ScopedSummary()
        # Two strategies' collectives clash in one process, so this one uses none.
        plain = tf.distribute.ReductionToOneDevice()
        with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], plain).scope():
            model = keras.Sequential([keras.Input([3]), Theirs(), keras.layers.Dense(1)])
            model.compile("sgd", "mse")
        callback = ss.keras.SummaryCallback(self.open_writer().run(), summary=summary)
        with summary.capture():
            model.fit(*DATA, verbose=0, callbacks=[callback])
        self.assertEqual(support.points(self.logdir, "theirs/mean"), [(1, 1)])


class Gate(keras.layers.Layer):
    def __init__(self, summary, **options):
        super().__init__(**options)
        self.summary = summary

    def call(self, x):
        self.summary.scalar("open", tf.reduce_mean(x))
        return 2 * x

    def get_config(self):
        return {**super().get_config(), "summary": keras.utils.serialize_keras_object(self.summary)}

    @classmethod
    def from_config(cls, config):
        return cls(keras.utils.deserialize_keras_object(config.pop("summary")), **config)


class ExportTest(tf_support.TestCase):
    def model(self, summary):
        model = keras.Sequential([keras.Input([3]), Gate(summary), keras.layers.Dense(1)])
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore", DeprecationWarning)
        return model

    def test_a_summary_as_a_layers_argument(self):
        model = self.model(summary := ss.ScopedSummary("a", namespace="b"))
        self.assertIs(keras.models.clone_model(model).layers[0].summary, summary)
        model.save(self.top / "m.keras")
        self.run_python(f"""
            import keras
            from tests.graph.others_code_test import Gate
            ss.ScopedSummary  # Keras was imported after this package.
            model = keras.models.load_model({str(self.top / "m.keras")!r}, {{"Gate": Gate}})
            summary = model.layers[0].summary
            assert (type(summary), summary.scope, summary.namespace) == (ss.ScopedSummary, "a", "b")
        """)

    @parameterized.parameters(False, True)
    def test_export_under_a_condition(self, is_variable):
        model = self.model(summary := ss.ScopedSummary())
        with (
            warnings.catch_warnings(),
            summary.record_if(tf.Variable(False) if is_variable else False),
        ):
            warnings.simplefilter("ignore", ss.SummaryWarning)
            model.export(str(self.top / "m"))
        loaded = tf.saved_model.load(str(self.top / "m"))
        with ss.disabled():
            np.testing.assert_allclose(loaded.serve(DATA[0]), model(DATA[0]))

    @parameterized.parameters(True, False)
    def test_a_loaded_model_keeps_its_summaries_apart(self, is_concrete):
        summary, module = ss.ScopedSummary(), tf.Module()

        @tf.function(input_signature=[tf.TensorSpec([])])
        def model(x):
            for _ in tf.range(3):
                summary.scalar("a", x)
                summary.scalar("b", 100 * x)
                summary.histogram("h", x)
            return summary.collect()

        module.model = model.get_concrete_function() if is_concrete else model
        tf.saved_model.save(module, str(self.top / "m"))
        loaded = tf.saved_model.load(str(self.top / "m"))
        for x in (1.0, 2.0):
            found = testing.parse(loaded.model(tf.constant(x)))
            self.assertEqual((found["a"], found["b"], found["h"].sum), (x, 100 * x, x))

    def test_lite_converts_a_trained_rnn_that_is_traced_while_disabled(self):
        summary = ss.ScopedSummary()

        class Cell(keras.layers.SimpleRNNCell):
            def call(self, inputs, states, training=False):
                summary.scalar("state", tf.reduce_mean(states[0]))
                return super().call(inputs, states, training=training)

        model, x = (
            keras.Sequential([keras.Input([4, 3], 1), keras.layers.RNN(Cell(2))]),
            np.ones((1, 4, 3), "f4"),
        )
        model.compile("sgd", "mse")
        callback = ss.keras.SummaryCallback(self.open_writer().run(), summary=summary)
        model.fit(x, np.ones((1, 2)), verbose=0, callbacks=[callback])
        with ss.disabled():
            lite = tf.lite.Interpreter(
                model_content=tf.lite.TFLiteConverter.from_keras_model(model).convert()
            )
            lite.allocate_tensors()
            lite.set_tensor(lite.get_input_details()[0]["index"], x)
            lite.invoke()
            np.testing.assert_allclose(
                lite.get_tensor(lite.get_output_details()[0]["index"]), model(x), 1e-4
            )

    @parameterized.parameters(True, False)
    def test_freezing(self, is_v2):
        (v1.enable_control_flow_v2 if is_v2 else v1.disable_control_flow_v2)()
        self.addCleanup(v1.enable_control_flow_v2)
        summary = ss.ScopedSummary()
        with tf.Graph().as_default() as graph, v1.Session() as session:
            weight, x = v1.get_variable("w", initializer=2.0), v1.placeholder(tf.float32, [], "x")

            def double(value):
                summary.histogram("h", value)
                summary.scalar("s", value)
                return value * weight

            looped = summary.while_loop(lambda value: value < 9, lambda value: [double(value)], [x])
            tf.identity(summary.cond(x > 0, lambda: double(looped[0]), lambda: x), "y")
            session.run(weight.initializer)
            frozen = v1.graph_util.convert_variables_to_constants(
                session, graph.as_graph_def(), ["y"]
            )
        with tf.Graph().as_default(), v1.Session() as session:
            v1.import_graph_def(frozen, name="")
            self.assertEqual(session.run("y:0", {"x:0": 3}), 24)


class DeclaringTest(tf_support.TestCase):
    def test_disabled_leaves_no_op_and_keeps_what_was_waiting(self):
        summary, arrays = ss.ScopedSummary(), ss.ArraySummary()

        def model(x):
            for _ in tf.range(2):
                with summary.capture():
                    tf.summary.histogram("h", x)
                summary.scalar("s", x)
            return x

        summary.scalar("before", 1)
        with ss.disabled():
            graph = tf.function(model).get_concrete_function(tf.constant(1.0)).graph
            arrays.scalar("a", 1)
            self.assertEqual((ss.collect([summary, arrays]), summary.merge_all()), ({}, []))
        self.assertNotRegex(str(graph.as_graph_def()), "Summary|Var")
        self.assertEqual(testing.parse(ss.collect([summary, arrays])), {"before": 1})

    @parameterized.parameters(True, False)
    def test_the_last_value_of_a_loop(self, is_compiled):
        summary = ss.ScopedSummary()

        @tf.function(jit_compile=is_compiled)
        def loop(count):
            for turn in tf.range(count):
                summary.scalar("last", turn, reduce="last")
                with summary.record_if(turn < 2):
                    summary.scalar("early", turn, reduce="last")
            return summary.collect()

        self.assertEqual(testing.parse(loop(tf.constant(5))), {"last": 4, "early": 1})
        self.assertEqual(testing.parse(loop(tf.constant(0))), {})
        self.assertRaisesRegex(
            ValueError, "no weight", summary.scalar, "x", 1, reduce="last", weight=1
        )

    def test_the_first_replica_and_the_last_batch(self):
        summary = ss.ScopedSummary()

        def replica():
            summary.scalar(
                "id",
                5 + tf.distribute.get_replica_context().replica_id_in_sync_group,
                reduce="last",
            )

        tf_support.mirrored().run(replica)
        self.assertEqual(testing.parse(summary.collect()), {"id": 5})
        layer = keras.layers.Lambda(
            lambda x: (summary.scalar("x", x[0, 0], reduce="last"), x)[1], name="l"
        )
        model = keras.Sequential([keras.Input([1]), layer])
        model.compile("sgd", "mse")
        callback = ss.keras.SummaryCallback(self.open_writer().run(), summary=summary)
        model.evaluate(
            *[np.arange(3.0)[:, None]] * 2, batch_size=1, verbose=0, callbacks=[callback]
        )
        self.assertEqual(support.points(self.logdir / "test", "l/x"), [(0, 2)])

    def test_a_compiled_function_on_a_second_device(self):
        summary = ss.ScopedSummary()

        @tf.function(jit_compile=True)
        def step(x):
            if x > 0:
                summary.scalar("x", x)
            return summary.collect()

        for number in range(2):
            with tf.device(f"CPU:{number}"):
                self.assertEqual(testing.parse(step(tf.constant(number + 1.0))), {"x": number + 1})

    def test_every_op_that_holds_no_strings_has_a_gpu_kernel(self):
        if not any(
            k.device_type == "GPU" for k in kernels.get_registered_kernels_for_op("Pack").kernel
        ):
            self.skipTest("This build has no GPU kernels.")
        summary, dtypes = (
            ss.ScopedSummary(),
            ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float64"],
        )

        @tf.function
        def step(flag, values):
            if flag:
                for dtype, value in zip(dtypes, values, strict=True):
                    summary.tensor(f"tensor/{dtype}", value)
                    summary.histogram(f"histogram/{dtype}", value)
                    summary.scalar(f"mean/{dtype}", value[0], weight=tf.size(value))
                    summary.scalar(f"last/{dtype}", value[0], reduce="last")
            return summary.collect()

        arguments = tf.constant(True), [tf.ones([2], dtype) for dtype in dtypes]
        self.assertEqual(testing.parse(step(*arguments))["tensor/int32"].dtype, np.int32)
        graph, waiting = step.get_concrete_function(*arguments).graph.as_graph_def(), []
        for node in (*graph.node, *(n for f in graph.library.function for n in f.node_def)):
            types = {key: value.type for key, value in node.attr.items() if value.type}
            # Only the writing of a summary's own op is on the host, and it is pruned if unused.
            if (
                "Summary" not in node.op
                and tf.string not in types.values()
                and node.op != "Placeholder"
            ):
                waiting += [] if self.has_gpu_kernel(node.op, types) else [(node.op, types)]
        self.assertEmpty(waiting)

    def has_gpu_kernel(self, op, types):
        return any(
            all(
                types.get(c.name) in c.allowed_values.list.type
                for c in kernel.constraint
                if c.allowed_values.list.type
            )
            for kernel in kernels.get_registered_kernels_for_op(op).kernel
            if kernel.device_type in ("GPU", "DEFAULT")
        )

    @parameterized.parameters(False, True)
    def test_a_function_that_was_traced_before_and_is_shared(self, is_inner):
        @tf.function
        def shared(x):
            tf.summary.scalar("x", x, step=0)

        shared(tf.constant(0.0))
        for number, skips in enumerate((True, False, False), start=1):
            summary = ss.ScopedSummary(skip_summary=skips)

            def step(x, summary=summary):
                with summary.capture():
                    shared(x)
                return summary.collect()

            run = tf.function(step) if is_inner else step
            for value in (number, 10.0 * number):
                found = testing.parse(run(tf.constant(float(value))))
                self.assertEqual(found, {} if skips else {"x": value})

    @parameterized.parameters(None, *private.NAMES)
    def test_a_missing_private_name_costs_only_its_feature(self, key):
        renamed = {key: private.NAMES[key]._replace(path="renamed")} if key else {}
        self.enter_context(mock.patch.dict(private.NAMES, renamed))
        self.enter_context(mock.patch.object(private, "_warned", set()))
        summary = ss.ScopedSummary()

        @tf.function
        def inner(x):
            summary.scalar("inner", x)

        @tf.function
        def step(x):
            summary.scalar("plain", x)
            with tf.name_scope("net"), summary.current_scope(), summary.capture():
                v1.summary.scalar("net/mine", x)
            tf.recompute_grad(lambda y: (summary.scalar("recomputed", y), y)[1])(x)
            if x > 0:
                summary.scalar("branch", x)
            inner(x)
            return summary.collect()

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = testing.parse(step(tf.constant(1.0)))
            with tf.Graph().as_default():
                summary.scalar("v1", 2)
                v1.disable_control_flow_v2()
                self.addCleanup(v1.enable_control_flow_v2)
                with ss.ScopedSummary().capture():
                    tf.while_loop(
                        lambda n: n < 1, lambda n: (v1.summary.scalar("n", n), n + 1)[1], [0]
                    )
                self.assertEqual(testing.evaluate(summary), {"v1": 2})
        messages = [str(each.message) for each in caught if each.category is ss.SummaryWarning]
        self.assertContainsSubset(["plain", "net/mine"], found)
        self.assertLen([text for text in messages if "renamed as we know it" in text], bool(key))
        for tag in {"branch", "inner"} - found.keys():
            self.assertTrue(any(f"{tag}'" in text for text in messages), (tag, messages))


if __name__ == "__main__":
    absltest.main()
