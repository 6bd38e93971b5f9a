"""ScopedSummary in graph mode."""

import concurrent.futures
import copy
import gc
import math
import pickle
import weakref

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support, tf_support
from tests.tf_support import scalars_in, tags_in, v1

# Each kind's arguments, and what follows its tag.
KINDS = {
    "scalar": ((1.0,), [""]),
    "histogram": (([1.0, 2.0],), [""]),
    "image": ((np.ones((2, 3, 3, 1)),), ["/image/0", "/image/1"]),
    "audio": ((np.zeros((2, 8)), 8000), ["/audio/0", "/audio/1"]),
    "video": ((np.ones((2, 3, 3, 1)),), ["/gif"]),
    "text": (("hello",), [""]),
    "tensor": (([1, 2],), [""]),
}


class TagTest(tf_support.GraphTestCase):
    @parameterized.product(kind=list(KINDS), scope=[None, "lr=0.1", "outer"], skip=[False, True])
    def test_tag_table(self, kind, scope, skip):
        summary = ss.ScopedSummary(scope, skip)
        arguments, suffixes = KINDS[kind]
        declare = getattr(summary, kind)
        ops = {
            "top_1__val_": declare("top 1 (val)", *arguments),
            "a/b": declare("//a/b", *arguments),
        }
        with tf.name_scope("outer"):
            ops["outer/x"] = declare("x", *arguments)
            ops["f/outer/f/x"] = declare("x", *arguments, family="f")
            ops["f/outer/f/x_1"] = declare("x", *arguments, family="f")

        for tag, op in ops.items():
            self.assertEqual((op.dtype, op.shape), (tf.string, []))
            self.assertEqual(self.tags(op), [] if skip else [tag + end for end in suffixes])
        self.assertEqual(
            list(map(id, summary.merge_all())), [] if skip else list(map(id, ops.values()))
        )
        self.assertEmpty(self.graph.get_all_collection_keys())

    @parameterized.parameters("image", "audio")
    def test_one_output_is_not_numbered(self, kind):
        op = getattr(ss.ScopedSummary(), kind)("x", *KINDS[kind][0], max_outputs=1)
        self.assertEqual(self.tags(op), [f"x/{kind}"])

    @parameterized.parameters(
        ("lr=0.1", "loss", None, "loss"),
        (None, "credit_default/rate", None, "credit_default/rate"),
        ("net", "loss", "subnet", "subnet/subnet/loss"),
        ("net", "précision", None, "précision"),
        ("net", "损失", None, "损失"),
        ("net", "_x", None, "_x"),
    )
    def test_scope_is_not_cut_out_of_a_name(self, scope, name, family, tag):
        self.assertEqual(self.tags(ss.ScopedSummary(scope).scalar(name, 1, family)), [tag])

    def test_other_ops_scopes_and_case_do_not_change_a_tag(self):
        loss = tf.constant(1.0, name="loss")
        first, second = (ss.ScopedSummary("net", namespace=name) for name in ("t0", "t1"))
        ops = [first.scalar("Loss", loss), first.scalar("loss", loss), second.scalar("loss", loss)]
        self.assertEqual(list(map(self.tags, ops)), [["Loss"], ["loss"], ["loss"]])

    def test_names_that_sanitize_alike_stay_apart(self):
        summary = ss.ScopedSummary()
        with self.assertWarnsOnce("'acc#1' is recorded as 'acc_1_1'"):
            summary.scalar("acc@1", 1)
            summary.scalar("acc#1", 2)
        self.assertEqual(scalars_in(self.session.run(summary.merged())), {"acc_1": 1, "acc_1_1": 2})

    def test_repeat_skips_a_number_that_a_name_has(self):
        summary = ss.ScopedSummary()
        for name in ("x_1", "x", "x"):
            summary.scalar(name, 1)
        self.assertEqual(self.tags(summary.merged()), ["x_1", "x", "x_2"])

    def test_current_scope_nests_and_is_restored_by_an_exception(self):
        summary = ss.ScopedSummary("net")
        with v1.variable_scope("a"), summary.current_scope(), v1.variable_scope("b"):
            summary.scalar("a/x", 1)
            with self.assertRaises(KeyError), summary.current_scope():
                summary.scalar("y", 1)
                raise KeyError
            summary.scalar("z", 1)
        with tf.name_scope("ab"):
            summary.scalar("x", 1)
        self.assertEqual(self.tags(summary.merged()), ["b/a/x", "y", "b/z", "ab/x"])

    @parameterized.parameters(True, False)
    def test_names_taken_from_variables_overlay(self, use_resource):
        for scope in ("round0/dnn", "round1/dnn"):
            summary = ss.ScopedSummary(scope)
            with v1.variable_scope(scope, use_resource=use_resource):
                kernel = v1.get_variable("dense/kernel", initializer=1.0)
            # Entered again, its name scope is numbered and its variables' names are not.
            with v1.variable_scope(scope), summary.current_scope():
                doubled = tf.identity(2 * kernel, name="doubled")
                summary.scalar(kernel.op.name, kernel)
                summary.scalar(f"gradients/{kernel.name}/norm", doubled)
                summary.scalar(doubled.op.name, doubled)
                summary.scalar(f"{scope}/dense/kernels", kernel)
            self.session.run(kernel.initializer)
            self.assertEqual(
                self.tags(summary.merged()),
                [
                    *("dense/kernel", "gradients/dense/kernel_0/norm"),
                    *(f"{scope}_1/doubled", f"{scope}/dense/kernels"),
                ],
            )

    def test_current_scope_hides_nothing_in_another_graph(self):
        summary = ss.ScopedSummary()
        with (
            tf.name_scope("a"),
            summary.current_scope(),
            tf.Graph().as_default(),
            tf.name_scope("a"),
        ):
            self.assertEqual(tags_in(v1.Session().run(summary.scalar("x", 1))), ["a/x"])


class GraphTest(tf_support.GraphTestCase):
    def test_arguments_in_the_places_that_a_run_has_for_them(self):
        self.assertRaisesRegex(TypeError, "namespace='round'", ss.ScopedSummary, "net", "round")
        self.assertRaisesRegex(TypeError, "no step", ss.ScopedSummary().scalar, "loss", 1, 3)

    def test_three_objects_in_one_graph(self):
        summaries = [ss.ScopedSummary(scope) for scope in (None, "a", "b")]
        for number, summary in enumerate(summaries):
            summary.scalar("loss", number)
        for number, summary in enumerate(summaries):
            merged = v1.summary.merge(summary.merge_all())
            self.assertEqual(scalars_in(self.session.run(merged)), {"loss": number})
        self.write(self.session.run([summary.collect() for summary in summaries]), step=7)
        for number, folder in enumerate(("", "a", "b")):
            self.assertEqual(support.points(self.logdir / folder), [(7, number)])

    def test_many_scopes_travel_in_one_tensor(self):
        summaries = [ss.ScopedSummary(scope) for scope in "abc"]
        for number, summary in enumerate(summaries):
            summary.scalar("loss", number)
            summary.scalar("other", 9)
        fetches = ss.collect([*summaries, summaries[0]], only="loss")
        self.assertEqual([tensor.shape for tensor in fetches.values()], [[3]])
        self.write(self.session.run(fetches), step=7)
        for number, scope in enumerate("abc"):
            self.assertEqual(list(support.values(self.logdir / scope)), ["loss"])
            self.assertEqual(support.points(self.logdir / scope), [(7, number)])
        self.assertRaisesRegex(TypeError, "ScopedSummary", ss.collect, [fetches])

    def test_one_object_in_nested_graphs(self):
        summary = ss.ScopedSummary("net")
        summary.scalar("x", 1)
        with tf.Graph().as_default(), v1.Session() as inner:
            summary.scalar("x", 2)
            self.assertEqual(scalars_in(inner.run(summary.merged())), {"x": 2})
        summary.scalar("y", 3)
        self.assertEqual(scalars_in(self.session.run(summary.merged())), {"x": 1, "y": 3})

    def test_a_summary_follows_its_tensor_into_another_graph(self):
        summary, value = ss.ScopedSummary(), tf.constant(4.0)
        with tf.Graph().as_default():
            summary.scalar("x", value)
        self.assertEqual(scalars_in(self.session.run(summary.merged())), {"x": 4})

    def test_graphs_are_released(self):
        summary = ss.ScopedSummary()

        def build():
            with tf.Graph().as_default() as graph, summary.current_scope():
                for kind, (arguments, _) in KINDS.items():
                    getattr(summary, kind)(kind, *arguments)
                summary.collect()
            return weakref.ref(graph)

        graphs = [build() for _ in range(5)]
        gc.collect()
        self.assertEqual([graph() for graph in graphs], [None] * 5)

    def test_summaries_outlive_a_garbage_collection(self):
        summary = ss.ScopedSummary()
        summary.scalar("x", tf.constant(1.0) + 1)
        gc.collect()
        self.assertEqual(self.written_scalars(self.session.run(summary.collect())), {"x": 2})

    def test_threads_share_an_object(self):
        summary = ss.ScopedSummary()

        def declare(number):
            with self.graph.as_default(), tf.name_scope(f"t{number}"), summary.current_scope():
                summary.scalar("x", number)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(declare, range(40)))
        found = scalars_in(self.session.run(summary.merged()))
        self.assertCountEqual(found, ["x"] + [f"x_{number}" for number in range(1, 40)])
        self.assertCountEqual(found.values(), range(40))

    def test_a_failed_call_leaves_no_trace(self):
        summary = ss.ScopedSummary("net")
        self.assertRaises(ValueError, summary.scalar, "x", tf.ones([2]))
        self.assertEqual(self.tags(summary.scalar("x", 1)), ["x"])
        self.assertEqual(self.tags(v1.summary.scalar("net/y", 1)), ["net/y"])

    def test_skip_mode_merges_to_nothing_and_looks_at_nothing(self):
        summary = ss.ScopedSummary(skip_summary=True)
        self.assertEqual(self.session.run(summary.scalar("x", object())), b"")
        self.assertEqual(self.session.run([summary.merged(), summary.collect()]), [b"", {}])

    @parameterized.parameters("a", (["a"],), "[a]*", (["missing", "a"],))
    def test_only_needs_no_other_feed(self, only):
        summary = ss.ScopedSummary()
        fed = {name: v1.placeholder(tf.float32, []) for name in "ab"}
        for name, placeholder in fed.items():
            summary.scalar(name, placeholder)
        merged, collected = self.session.run(
            [summary.merged(only), summary.collect(only)], {fed["a"]: 5}
        )
        self.assertEqual(scalars_in(merged), {"a": 5})
        self.assertEqual(self.written_scalars(collected), {"a": 5})

    @parameterized.parameters("x", "x/image/*", "x/image/1")
    def test_only_matches_media_with_or_without_the_suffix(self, only):
        summary = ss.ScopedSummary()
        summary.image("x", *KINDS["image"][0])
        summary.scalar("y", 1)
        self.assertEqual(self.tags(summary.merged(only)), ["x/image/0", "x/image/1"])

    @parameterized.product(flow=["cond", "while_loop"], is_v2=[True, False])
    def test_plain_control_flow_is_recorded(self, flow, is_v2):
        if not is_v2:
            v1.disable_control_flow_v2()
            self.addCleanup(v1.enable_control_flow_v2)
        summary, turns = ss.ScopedSummary(), v1.placeholder(tf.int32, [])

        def body(count=1):
            summary.scalar("inner", count)
            return tf.constant(1) + count

        if flow == "cond":
            tf.cond(turns > 0, body, lambda: tf.constant(0))
        else:
            tf.while_loop(lambda count: count < turns, body, [0])
        merged = summary.merged()
        self.assertEqual(tf_support.scalars_in(self.session.run(merged, {turns: 3})), {"inner": 1})
        self.assertEmpty(self.tags(merged, {turns: 0}))

    def test_a_v1_loops_condition_is_an_error_unless_it_was_captured(self):
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)
        own, capturing = ss.ScopedSummary(), ss.ScopedSummary()

        def loop(declare):
            tf.while_loop(lambda n: (declare("n", n), n < 3)[1], lambda n: n + 1, [0])

        loop(own.scalar)
        self.assertRaisesRegex(ValueError, "'n'.*in the loop's body", own.collect)
        with capturing.capture():
            loop(v1.summary.scalar)
        with self.assertWarnsOnce("Left out 'n'"):
            capturing.collect()

    def test_control_dependencies_do_not_leak_between_scopes(self):
        with tf.control_dependencies([v1.placeholder(tf.float32)]):
            ss.ScopedSummary("a").scalar("x", 1)
        self.assertEqual(self.tags(ss.ScopedSummary("b").scalar("x", 1)), ["x"])

    def test_copies(self):
        summary = ss.ScopedSummary("net", True, "round")
        self.assertIs(copy.deepcopy(summary), summary)
        twin = pickle.loads(pickle.dumps(summary))
        self.assertEqual((twin.scope, twin.skip_summary, twin.namespace), ("net", True, "round"))


class ValueTest(tf_support.GraphTestCase):
    @parameterized.parameters("bool", "uint8", "int64", "float16", "bfloat16", "float64")
    def test_any_real_dtype_and_one_element_shape(self, dtype):
        summary, value = ss.ScopedSummary(), tf.cast(tf.ones([1, 1]), dtype)
        summary.scalar("x", value)
        summary.histogram("h", value)
        merged, collected = self.session.run([summary.merged(), summary.collect()])
        self.assertEqual(scalars_in(merged)["x"], 1)
        self.assertEqual(v1.Summary.FromString(merged).value[1].histo.sum, 1)
        self.assertEqual(self.written_scalars(collected), {"x": 1})
        self.assertEqual(support.values(self.logdir)["h"].histo.sum, 1)

    @parameterized.parameters(True, False)
    def test_variables_are_read_at_each_run(self, use_resource):
        variable = v1.Variable(3, use_resource=use_resource)
        summary = ss.ScopedSummary()
        summary.scalar("x", variable)
        summary.histogram("h", variable)
        fetches = summary.collect()
        self.session.run(variable.assign(5))
        self.assertEqual(self.written_scalars(self.session.run(fetches)), {"x": 5})

    @parameterized.parameters(
        ([1, 2, math.nan, math.inf], 2), ([], 0), ([math.nan], 0), ([np.finfo(float).max], 1)
    )
    def test_histogram_counts_the_finite(self, numbers, count):
        op = ss.ScopedSummary().histogram("x", tf.constant(numbers, tf.float64))
        self.assertEqual(v1.Summary.FromString(self.session.run(op)).value[0].histo.num, count)

    def test_media_shapes_are_checked_when_evaluated(self):
        summary = ss.ScopedSummary()
        image = summary.image("image", 1, 3, "family")
        summary.audio("audio", 1, 3, 3, "family")
        summary.scalar("fine", 1)
        self.assertLen(summary.merge_all(), 3)
        self.assertRaises(tf.errors.InvalidArgumentError, self.session.run, image)
        with self.assertRaisesRegex(ValueError, r"family/family/\w+' has shape \(\)"):
            self.write(self.session.run(summary.collect()))
        self.assertEqual(support.points(self.logdir, "fine"), [(0, 1)])

    @parameterized.parameters(
        ("scalar", 1 + 2j, {}, TypeError, "'x' must be real"),
        ("scalar", "1", {}, TypeError, "'x' must be real"),
        ("scalar", None, {}, TypeError, "'x' must be a tensor"),
        ("scalar", [[1, 2]], {}, ValueError, r"'x' has shape \(1, 2\)"),
        ("scalar", 1, {"reduce": "max"}, ValueError, "'mean', 'sum' or 'last'"),
        ("scalar", 1, {"weight": -1}, ValueError, "weight of scalar 'x'"),
        ("scalar", 1, {"description": 3}, TypeError, "description"),
        ("image", 1, {"max_outputs": 0}, ValueError, "max_outputs"),
        ("audio", 1, {"sample_rate": 0}, ValueError, "sample_rate"),
        ("video", 1, {"fps": 0}, ValueError, "fps"),
        ("text", 1, {}, TypeError, "as_string"),
    )
    def test_bad_arguments(self, kind, value, options, error, pattern):
        with self.assertRaisesRegex(error, pattern):
            getattr(ss.ScopedSummary(), kind)("x", value, **options)

    def test_unevaluated_tensors_are_refused(self):
        summary = ss.ScopedSummary()
        summary.scalar("x", 1)
        self.assertRaisesRegex(TypeError, "symbolic", self.write, summary.collect())


class TensorFlowTestCaseTest(tf.test.TestCase):
    def test_in_a_test_session(self):
        summary = ss._ScopedSummary("net")
        with tf.Graph().as_default(), self.cached_session() as session:
            summary.scalar("loss", tf.constant(3))
            self.assertEqual(scalars_in(session.run(summary.merged())), {"loss": 3})


class EagerDisabledTest(support.TestCase):
    def test_default_graph(self):
        self.run_python("""
            import tensorflow.compat.v1 as tf

            tf.disable_v2_behavior()
            summary = ss.ScopedSummary("net")
            with tf.variable_scope("net"), summary.current_scope():
                summary.scalar("loss", tf.get_variable("w", initializer=2.0))
                summary.scalar("fed", fed := tf.placeholder(tf.float32, [None]))
            with tf.Session() as session, ss.Writer(logdir) as writer:
                session.run(tf.global_variables_initializer())
                writer.write(session.run(summary.collect(), {fed: [1]}), 1)
                merged = session.run(tf.summary.merge(summary.merge_all()), {fed: [1]})
                writer.run("net").add_summary(merged, 2)
        """)
        self.assertEqual(support.points(self.logdir / "net"), [(1, 2), (2, 2)])


if __name__ == "__main__":
    absltest.main()
