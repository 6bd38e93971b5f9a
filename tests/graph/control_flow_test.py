"""Summaries under `record_if`, and in branches, loops and inner functions."""

import contextlib
import gc
import inspect
import warnings
import weakref

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import testing
from tests import tf_support
from tests.tf_support import v1


def solver(summary, x, turns):
    """Nests a branch in a loop, through the methods that work in every mode."""

    def body(turn, total):
        number = tf.cast(turn, tf.float32)

        def declare(sign):
            with tf.name_scope("arm"):
                summary.scalar("both", sign * number, weight=number)
            if sign > 0:
                summary.scalar("even", number, reduce="sum")
                summary.tensor("last_even", tf.stack([turn]))
            return total * x

        summary.scalar("turn", number)
        return turn + 1, summary.cond(turn % 2 < 1, lambda: declare(1), lambda: declare(-1))

    with tf.name_scope("candidate"), summary.current_scope(), tf.name_scope("solver"):
        _, result = summary.while_loop(
            lambda turn, _: turn < turns, body, (0, x), maximum_iterations=9
        )
    return result


def solved(turns):
    numbers = np.arange(turns)
    if not turns:
        return {}
    expected = {
        "solver/turn": numbers.mean(),
        "solver/even": numbers[::2].sum(),
        "solver/last_even": numbers[::2][-1],
    }
    if turns > 1:
        expected["solver/arm/both"] = np.average(numbers * (-1) ** numbers, weights=numbers)
    return expected


class TestCase(tf_support.TestCase):
    def assertFound(self, values, expected):
        found = testing.parse(values)
        self.assertCountEqual(found, expected)
        for tag, number in expected.items():
            np.testing.assert_allclose(found[tag], number, 1e-6, err_msg=tag)

    def use_v1_control_flow(self):
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)


class SolverTest(TestCase):
    @parameterized.product(jit_compile=[False, True], is_inner=[False, True])
    def test_in_a_function_under_gradients(self, jit_compile, is_inner):
        def differentiate(summary, x, turns):
            with tf.GradientTape() as tape:
                tape.watch(x)
                # TensorFlow cannot take a loop's gradient from outside its compiled function.
                is_called = is_inner and not jit_compile
                result = (tf.function(solver) if is_called else solver)(summary, x, turns)
            return result, tape.gradient(result, x)

        inner = tf.function(differentiate, jit_compile=jit_compile) if is_inner else differentiate

        @tf.function(jit_compile=jit_compile and not is_inner)
        def step(summary, x, turns):
            return *inner(summary, x, turns), summary.collect()

        for summary in (ss.ScopedSummary("a"), ss.ScopedSummary("b")):
            for turns in (4, 0, 1):
                result, gradient, values = step(summary, tf.constant(2.0), tf.constant(turns))
                self.assertEqual([result, gradient], [2 ** (turns + 1), (turns + 1) * 2**turns])
                self.assertFound(values, solved(turns))

    @parameterized.parameters(False, True)
    def test_in_a_v1_graph_with_no_initializer(self, is_v2):
        if not is_v2:
            self.use_v1_control_flow()
        with tf.Graph().as_default(), v1.Session() as session:
            summary, x = ss.ScopedSummary(), tf.constant(2.0)
            result = solver(summary, x, fed := v1.placeholder(tf.int32, []))
            fetches = [result, *tf.gradients(result, x)], summary.collect(), summary.merged()
            self.assertEmpty(v1.global_variables() + v1.local_variables())
            for turns in (4, 0, 1, 9):
                session.run(result, {fed: 3})
                numbers, values, merged = session.run(fetches, {fed: turns})
                self.assertEqual(numbers, [2 ** (turns + 1), (turns + 1) * 2**turns])
                self.assertFound(values, solved(turns))
                self.assertFound(merged, solved(turns))

    @parameterized.product(is_v2=[False, True], shape=["lone", "nested"])
    def test_v1_results_are_tensorflows(self, is_v2, shape):
        if not is_v2:
            self.use_v1_control_flow()
        start, body = {
            "lone": ([0], lambda a: a + 1),
            "nested": ((0, {"b": tf.ones}), lambda a, rest: [a + 1, {"b": rest["b"] * 2}]),
        }[shape]
        with tf.Graph().as_default(), v1.Session() as session:
            start = tf.nest.map_structure(lambda x: x([2]) if callable(x) else x, start)
            ours, theirs = (
                [
                    list(owner.while_loop(lambda a, *_: a < 3, body, start)),
                    owner.cond(tf.constant(True), lambda: [tf.ones([])], lambda: [tf.zeros([])]),
                ]
                for owner in (ss.ScopedSummary(), tf)
            )
            self.assertEqual(repr(session.run(ours)), repr(session.run(theirs)))

    def test_eagerly_a_loop_keeps_its_last_value(self):
        summary = ss.ScopedSummary()
        solver(summary, tf.constant(2.0), 4)
        self.assertEqual(testing.parse(summary.collect())["solver/turn"], 3)

    @parameterized.parameters("inside", "outside", "inner xla")
    def test_across_replicas(self, where):
        summary, strategy = ss.ScopedSummary(), tf_support.mirrored()
        inner = tf.function(solver, jit_compile=True) if where == "inner xla" else solver

        def replica():
            index = tf.distribute.get_replica_context().replica_id_in_sync_group
            inner(summary, tf.constant(2.0), tf.identity(1 + 2 * index))
            return summary.collect() if where == "inside" else {}

        values = tf.function(lambda: [strategy.run(replica), summary.collect()])()
        # One replica has the turn 0, and the other 0, 1 and 2.
        expected = {"turn": 3 / 4, "even": 2, "last_even": 0, "arm/both": (-1 + 4) / 3}
        self.assertFound(values, {f"solver/{tag}": number for tag, number in expected.items()})

    def test_replicas_that_are_compiled_together(self):
        summary, strategy = ss.ScopedSummary(), tf_support.mirrored()

        @tf.function(jit_compile=True)
        def replica():
            summary.scalar("index", tf.distribute.get_replica_context().replica_id_in_sync_group)

        values = tf.function(lambda: (strategy.run(replica), summary.collect())[1])()
        self.assertFound(values, {"index": 0.5})

    def test_replicas_within_a_loop(self):
        summary, strategy = ss.ScopedSummary(), tf_support.mirrored()

        def replica(turn):
            index = tf.distribute.get_replica_context().replica_id_in_sync_group
            summary.scalar("loss", 10 * index + turn)

        @tf.function
        def steps():
            for turn in tf.range(3):
                strategy.run(replica, [turn])
            return summary.collect()

        self.assertFound(steps(), {"loss": 6})


class UnchangedCodeTest(TestCase):
    def setUp(self):
        super().setUp()
        self.summary = ss.ScopedSummary()

    def collected(self, function, *arguments, **options):
        def step(*arguments):
            function(*arguments)
            return self.summary.collect()

        return tf.function(step, **options)(*map(tf.constant, arguments))

    def declare(self, x, name="x"):
        self.summary.scalar(name, x)
        return x

    def test_autograph(self):
        def model(x):
            if x > 2:
                self.declare(1)
            elif x > 1:
                self.declare(2)
            else:
                self.declare(3)
                self.summary.text("note", "small")
            if x > 2:
                self.declare(4)
            for turn in tf.range(3):
                defined_in_the_loop = self.declare(turn, "turn")
            for element in tf.data.Dataset.range(5):
                self.declare(element, "element")
            return defined_in_the_loop

        loops = {"turn": 1, "element": 2}
        self.assertFound(self.collected(model, 3), {"x": 1, "x_1": 4, **loops})
        self.assertFound(self.collected(model, 2), {"x": 2, **loops})
        self.assertEqual(testing.parse(self.collected(model, 0))["note"], "small")

    def test_tags_show_no_scope_that_control_flow_adds(self):
        def model(xs):
            with tf.name_scope("cond"):
                tf.map_fn(lambda x: self.declare(x, "map"), xs)
                tf.scan(lambda _, x: self.declare(x, "scan"), xs, 0.0)
                arms = [lambda: self.declare(xs[0], "case"), lambda: self.declare(xs[1], "case")]
                tf.case([(xs[0] > 9, arms[0]), (xs[0] > 0, arms[1])], arms[0])
                tf.switch_case(tf.size(xs) - 2, arms)
            with tf.name_scope("map"):
                tf.while_loop(lambda x: x < 2, lambda x: [self.declare(x) + 1], [0], name="mine")

        self.assertFound(
            self.collected(model, [1.0, 3.0]),
            {"cond/map": 2, "cond/scan": 2, "cond/case": 3, "cond/case_1": 1, "map/x": 0.5},
        )

    def test_an_inner_function_is_traced_once_and_heard_at_each_call(self):
        inner = tf.function(self.declare)

        def model(x):
            inner(x), inner(3 * x)
            with tf.name_scope("other"):
                inner(10 * x)

        for x in (1.0, 2.0):
            self.assertFound(self.collected(model, x), {"x": 2 * x, "other/x": 10 * x})
        inner(tf.constant(99.0))
        with self.assertWarnsOnce("'x'.*return collect"):
            self.assertEmpty(self.summary.collect())
        self.assertFound(self.collected(inner, 5.0), {"x": 5})

    def test_candidates_that_capture_one_inner_function_stay_apart(self):
        inner, other = tf.function(lambda x: tf.summary.scalar("x", x, 0)), ss.ScopedSummary("b")

        @tf.function
        def step():
            for number, summary in enumerate((self.summary, other)):
                with summary.capture():
                    inner(tf.constant(number))
            return self.summary.collect(), other.collect()

        self.assertEqual(list(map(testing.parse, step())), [{"x": 0}, {"x": 1}])

    def test_gradients_of_nested_loops_and_of_gradients(self):
        def loop(body, x):
            return tf.while_loop(lambda n, _: n < 2, lambda n, y: (n + 1, body(y)), (0, x))[1]

        @tf.function
        def step(x):
            def innermost(y):
                self.summary.histogram("h", y)
                return self.declare(y) * x

            with tf.GradientTape() as outer:
                outer.watch(x)
                with tf.GradientTape() as tape:
                    tape.watch(x)
                    power = loop(tf.function(lambda y: loop(innermost, y)), x)
                slope = tape.gradient(power, x)
            return slope, outer.gradient(slope, x), self.summary.collect()

        slope, curvature, values = step(tf.constant(2.0))
        self.assertEqual((slope, curvature), (5 * 2**4, 20 * 2**3))
        self.assertEqual(testing.parse(values)["x"], (2 + 4 + 8 + 16) / 4)

    @parameterized.parameters(([1.0], [2.0, 3.0]), ("a", ["b", "c"]))
    def test_arms_whose_shapes_differ_in_a_loop_with_a_gradient(self, first, second):
        @tf.function
        def step(x, turns):
            y = x
            for turn in tf.range(turns):
                for _ in tf.range(1):
                    self.summary.tensor("inner", first)
                if turn == 0:
                    self.summary.tensor("t", first)
                else:
                    self.summary.tensor("t", second)
                y *= x
            return tf.gradients(y, x), self.summary.collect()

        for turns, expected in ((1, first), (2, second)):
            (gradient,), values = step(tf.constant(2.0), tf.constant(turns))
            self.assertEqual(gradient, (turns + 1) * 2**turns)
            np.testing.assert_array_equal(testing.parse(values)["t"], tf.constant(expected))

    def test_a_recomputed_pass_declares_nothing(self):
        def model(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = tf.recompute_grad(lambda x: 2 * self.declare(x))(x)
            tape.gradient(y, x)

        self.assertFound(self.collected(model, 3.0), {"x": 3})

    def test_a_compiled_concrete_function(self):
        @tf.function(jit_compile=True)
        def step(x):
            if x > 0:
                self.declare(x)
            return self.summary.collect()

        self.assertFound(step.get_concrete_function(tf.constant(0))(tf.constant(2)), {"x": 2})

    def test_a_result_of_collect_is_carried_through_a_loop(self):
        @tf.function
        def steps(count):
            self.declare(-1)
            values = self.summary.collect()
            for turn in tf.range(count):
                self.declare(turn)
                values = self.summary.collect()
            return values

        self.assertFound(steps(tf.constant(3)), {"x": 2})

    def test_a_step_that_fails_leaves_nothing(self):
        @tf.function
        def step(limit):
            for turn in tf.range(3):
                tf.debugging.assert_less(self.declare(turn), limit)
            return self.summary.collect()

        self.assertRaises(tf.errors.InvalidArgumentError, step, tf.constant(1))
        self.assertFound(step(tf.constant(9)), {"x": 1})

    def test_a_bad_weight_in_one_turn_is_refused(self):
        def model():
            for turn in tf.range(3.0):
                self.summary.scalar("x", 1, weight=turn - 0.5)

        self.assertRaisesRegex(
            ValueError, "weight of scalar 'x'", self.write, self.collected(model)
        )

    def test_a_keras_rnn_cell_gives_the_mean_over_time(self):
        declare = self.declare

        class Cell(tf.keras.layers.Layer):
            state_size = 1

            def call(self, x, states):
                declare(tf.reduce_sum(x))
                return x, states

        found = testing.parse(self.collected(tf.keras.layers.RNN(Cell()), [[[1.0], [2.0], [6.0]]]))
        self.assertEqual(list(found.values()), [3])

    def test_a_layers_own_function_may_be_called_alone_first(self):
        declare = self.declare

        class Traced(tf.keras.layers.Layer):
            @tf.function
            def call(self, x):
                return declare(x)

        (layer := Traced())(tf.constant(1.0))
        self.assertEqual(list(testing.parse(self.collected(layer, 2.0)).values()), [2])

    def test_code_without_such_summaries_has_no_variable(self):
        @tf.function
        def inner(x):
            self.declare(x)
            return self.summary.collect()

        graph = tf.function(inner).get_concrete_function(tf.constant(1.0)).graph
        self.assertNotIn("Variable", str(graph.as_graph_def()))

    def test_a_model_that_declares_can_still_be_exported(self):
        inner = tf.function(self.declare)

        @tf.function(input_signature=[tf.TensorSpec([])])
        def serve(x):
            for _ in tf.range(2):
                x = inner(self.declare(x, "loop")) + 1
            return {"y": x}

        serve(1.0)
        module = tf.Module()
        module.serve = serve
        tf.saved_model.save(module, str(self.top), serve.get_concrete_function())
        loaded = tf.saved_model.load(str(self.top))
        self.assertEqual(loaded.signatures["serving_default"](x=tf.constant(1.0))["y"], 3)

    def test_no_graph_is_kept(self):
        graphs = []

        def model():
            for turn in tf.range(2):
                tf.function(self.declare)(turn)
                graphs.append(weakref.ref(v1.get_default_graph()))
            graphs.append(weakref.ref(v1.get_default_graph()))

        self.collected(model)
        for _ in range(3):
            gc.collect()
        self.assertEqual([graph() for graph in graphs], [None] * 2)

    def test_a_warning_points_at_the_declaration(self):
        @tf.function(jit_compile=True)
        def step(x):
            if x > 0:
                self.summary.text("note", "hello")  # The line.
            return self.summary.collect()

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            step(tf.constant(1))
        (warning,) = (each for each in caught if each.category is ss.SummaryWarning)
        self.assertRegex(str(warning.message), "'note'.*XLA cannot carry strings")
        self.assertEqual(warning.filename, __file__)
        self.assertIn("# The line.", inspect.findsource(TestCase)[0][warning.lineno - 1])

    def test_what_cannot_be_done_gives_no_partial_value(self):
        def mapped_dataset():
            for _ in tf.data.Dataset.range(3).map(self.declare):
                pass

        def arms_differ():
            tf.cond(
                tf.random.uniform([]) > 0,
                *(lambda v=v: self.summary.tensor("x", v) for v in (1, 1.0)),
            )

        traced_alone = tf.function(lambda: self.declare(1.0))
        traced_alone()
        for model, reason in (
            (mapped_dataset, "own pace"),
            (lambda: tf.vectorized_map(self.declare, tf.ones([2])), "vectorized_map"),
            (arms_differ, "differs between the arms"),
            (traced_alone, "first called outside"),
        ):
            with self.subTest(reason), self.assertWarnsOnce(f"'x'.*{reason}"):
                self.assertEmpty(self.collected(model))


class RecordIfTest(TestCase):
    def model(self, summary, step):
        summary.scalar("always", 1)
        with summary.record_if(step % 2 < 1):
            summary.scalar("even", 2)
            with summary.record_if(lambda: step > 0):
                summary.tensor("both", 3)

    def check(self, evaluate):
        expected = [{"even": 2}, {}, {"even": 2, "both": 3}, {}]
        for step, found in enumerate(expected):
            self.assertFound(evaluate(step), {"always": 1, **found})

    @parameterized.parameters("python", "eager", "function", "xla", "branch", "replicas")
    def test_through_collect(self, mode):
        summary = ss.ScopedSummary()

        def step(number):
            if mode == "branch":
                tf.cond(number >= 0, lambda: self.model(summary, number), lambda: None)
            elif mode == "replicas":
                summary.scalar("always", 1)
                with summary.record_if(number >= 0), summary.record_if(number % 2 == 0):
                    tf_support.mirrored().run(lambda: summary.scalar("even", 2))
                    with summary.record_if(number > 0):
                        tf_support.mirrored().run(lambda: summary.tensor("both", 3))
            else:
                self.model(summary, number)
            return summary.collect()

        if mode not in ("python", "eager"):
            step = tf.function(step, jit_compile=mode == "xla")
        self.check(lambda number: step(number if mode == "python" else tf.constant(number)))

    @parameterized.product(is_v2=[False, True], gather=["collect", "merged"])
    def test_in_a_v1_graph(self, is_v2, gather):
        if not is_v2:
            self.use_v1_control_flow()
        with tf.Graph().as_default(), v1.Session() as session:
            summary = ss.ScopedSummary()
            self.model(summary, step := v1.placeholder(tf.int32, []))
            fetches = getattr(summary, gather)()
            self.check(lambda number: session.run(fetches, {step: number}))

    def test_nothing_is_encoded(self):
        summary = ss.ScopedSummary()

        @tf.function
        def step(condition):
            with summary.record_if(condition):
                summary.image("wrong shape", tf.ones([3]))
            return summary.collect()

        self.write(step(tf.constant(False)))
        self.assertRaisesRegex(ValueError, "shape", self.write, step(tf.constant(True)))

    def test_a_condition_around_a_function_is_asked_at_each_call(self):
        summary = ss.ScopedSummary()
        inner = tf.function(lambda: [summary.scalar("x", 1), summary.tensor("t", 2)])

        @tf.function
        def step(condition=None):
            with contextlib.nullcontext() if condition is None else summary.record_if(condition):
                inner()
            return summary.collect()

        for condition in (None, False, tf.constant(True), tf.constant(False), None):
            is_on = condition is None or condition
            self.assertFound(step(condition), {"x": 1, "t": 2} if is_on else {})

        direct = tf.function(lambda: (summary.scalar("x", 1), summary.collect())[1])
        for is_on in (False, True, False):
            with summary.record_if(is_on):
                self.assertFound(direct(), {"x": 1} if is_on else {})

    @parameterized.parameters(100, None, "yes")
    def test_a_condition_must_be_a_bool(self, condition):
        self.assertRaisesRegex(TypeError, "one bool", ss.ScopedSummary().record_if, condition)


if __name__ == "__main__":
    absltest.main()
