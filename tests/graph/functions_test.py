"""ScopedSummary eagerly, in tf.function, under XLA and across replicas."""

import gc
import math
import types
import weakref

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import stats
from tests import support, tf_support
from tests.tf_support import v1

INPUT = np.linspace(-1, 2, 24, dtype=np.float32).reshape(2, 3, 4, 1)


def model(summary, x):
    with tf.name_scope("candidate"), summary.current_scope():
        summary.scalar("loss", tf.reduce_max(x), description="The loss.")
        summary.scalar("top 1", 3, family="f")
        with tf.name_scope("hidden"):
            summary.histogram("x", x)
            summary.image("picture", x)
            summary.audio("sound", tf.reshape(x, [2, -1]) / 2, 8000)
            summary.video("clip", x)
            summary.tensor("raw", x)
            stats.metric(summary, "x", x)
        with summary.capture():
            tf.summary.scalar("plain", tf.reduce_min(x))
    return summary.collect()


def in_graph(summary):
    with tf.Graph().as_default(), v1.Session() as session:
        return session.run(model(summary, tf.constant(INPUT)))


def across(function, *per_replica):
    """Returns a strategy and its per-replica arguments."""
    strategy = tf_support.mirrored()
    arguments = [
        strategy.experimental_distribute_values_from_function(
            lambda context, pair=pair: tf.constant(
                pair[context.replica_id_in_sync_group], tf.float32
            )
        )
        for pair in per_replica
    ]
    return lambda: strategy.run(function, arguments)


WAYS = {
    "eager": lambda summary: model(summary, tf.constant(INPUT)),
    "function": lambda summary: tf.function(model)(summary, INPUT),
    "xla": lambda summary: tf.function(model, jit_compile=True)(summary, INPUT),
    "mirrored": lambda summary: across(lambda x: model(summary, x), (INPUT, INPUT))(),
    "traced": lambda summary: tf.function(across(lambda x: model(summary, x), (INPUT, INPUT)))(),
}
REPLICA_WAYS = {
    "eager": across,
    "traced": lambda *given: tf.function(across(*given)),
    "inner function": lambda step, *given: across(tf.function(step), *given),
    "inner xla": lambda step, *given: tf.function(
        across(tf.function(step, jit_compile=True), *given)
    ),
}


class EveryWayTest(tf_support.TestCase):
    @parameterized.parameters(*WAYS)
    def test_logs_what_graph_mode_does(self, way):
        self.write([in_graph(ss.ScopedSummary("graph")), WAYS[way](ss.ScopedSummary(way))])
        expected, found = support.values(self.logdir / "graph"), support.values(self.logdir / way)
        self.assertCountEqual(
            expected,
            [
                *("loss", "f/f/top_1", "plain", "hidden/x", "hidden/raw", "hidden/clip/gif"),
                *("hidden/picture/image/0", "hidden/picture/image/1", "hidden/metric/x"),
                *("hidden/sound/audio/0", "hidden/sound/audio/1", "hidden/metric/x/avg"),
            ],
        )
        self.assertEqual(expected["loss"].simple_value, 2)
        self.assertEqual(expected["loss"].metadata.summary_description, "The loss.")
        if way in ("mirrored", "traced"):
            for tag in ("hidden/x", "hidden/metric/x"):
                both, one = found.pop(tag).histo, expected.pop(tag).histo
                self.assertEqual(list(both.bucket), [2 * count for count in one.bucket])
        self.assertEqual(found, expected)


class EagerTest(tf_support.TestCase):
    def test_a_repeat_replaces_and_collect_empties(self):
        summary = ss.ScopedSummary()
        for number in range(3):
            serialized = summary.scalar("x", number)
        self.assertEqual(tf_support.scalars_in(serialized.numpy()), {"x": 2})
        self.assertLen(summary.merge_all(), 1)
        self.assertEqual(self.written_scalars(summary.collect()), {"x": 2})
        self.assertEmpty(summary.collect())

    def test_only_leaves_the_rest(self):
        summary = ss.ScopedSummary()
        summary.scalar("x", 1)
        summary.scalar("y", 2)
        summary.collect(only="x")
        self.assertEqual(self.written_scalars(summary.collect()), {"y": 2})

    def test_a_variable_is_read_when_declared(self):
        summary, variable = ss.ScopedSummary(), tf.Variable([1.0])
        summary.histogram("h", variable)
        variable.assign([5.0])
        self.write(summary.collect())
        self.assertEqual(support.values(self.logdir)["h"].histo.max, 1)

    def test_a_name_on_the_run_does_not_mix_with_a_declared_one(self):
        summary, writer = ss.ScopedSummary(), self.open_writer()
        with self.assertWarnsOnce("'acc#1' is recorded as 'acc_1_1'"):
            for step in (0, 2):
                summary.scalar("acc@1", 1)
                writer.write(summary.collect(), step)
                writer.run().scalars({"acc@1": 2, "acc#1": 3}, step + 1)
        writer.flush()
        self.assertEqual(support.points(self.logdir, "acc_1"), [(0, 1), (1, 2), (2, 1), (3, 2)])
        self.assertEqual(support.points(self.logdir, "acc_1_1"), [(1, 3), (3, 3)])

    def test_a_writer_that_does_not_sanitize_gives_one_chart(self):
        summary = ss.ScopedSummary()
        with ss.Writer(self.logdir, sanitize=False) as writer:
            summary.scalar("/Validation Loss", 1)
            writer.write(summary.collect(), 0)
            writer.run("other").scalar("Validation Loss", 2, 0)
        self.assertLen(ss.read(self.logdir).curves("Validation Loss"), 2)

    def test_name_scopes_are_sanitized(self):
        summary = ss.ScopedSummary()
        with tf.name_scope("lr=0.1"):
            summary.scalar("x", 1)
        self.assertEqual(self.written_scalars(summary.collect()), {"lr_0.1/x": 1})

    def test_collecting_outside_the_graph_is_not_silent(self):
        summary, graph = ss.ScopedSummary(), tf.Graph()
        with graph.as_default():
            summary.scalar("loss", 1)
        with self.assertWarnsOnce("'loss'.*as_default"):
            self.assertEmpty(summary.collect())

    def test_ragged_values_suit_only_histograms(self):
        ragged, run = tf.ragged.constant([[1.0], [2.0, 3.0]]), self.open_writer().run()
        summary = ss.ScopedSummary()
        self.assertRaisesRegex(TypeError, "ragged", summary.tensor, "x", ragged)
        self.assertRaisesRegex(TypeError, "ragged", run.tensor, "x", ragged, 0)
        summary.histogram("x", ragged)
        self.write(summary.collect())
        self.assertEqual(support.values(self.logdir)["x"].histo.num, 3)
        self.assertEqual(self.logged("histogram", "x", ragged, 0)["x"].histo.num, 3)

    def test_colliding_names_keep_their_tags_between_steps(self):
        summary = ss.ScopedSummary()
        with self.assertWarnsOnce("acc#1"):
            for names in (("acc@1", "acc#1"), ("acc#1",)):
                for name in names:
                    summary.scalar(name, 1)
                collected = summary.collect()
        self.assertEqual(self.written_scalars(collected), {"acc_1_1": 1})


class FunctionTest(tf_support.TestCase):
    def test_one_function_for_two_candidates(self):
        @tf.function
        def step(summary, x):
            summary.scalar("loss", x)
            summary.text("note", "hello")
            return summary.collect()

        a, b = ss.ScopedSummary("a"), ss.ScopedSummary("b")
        for number in range(2):
            self.write([step(a, tf.constant(number)), step(b, tf.constant(10 + number))], number)
        self.assertEqual(support.points(self.logdir / "a"), [(0, 0), (1, 1)])
        self.assertEqual(support.points(self.logdir / "b"), [(0, 10), (1, 11)])
        self.assertEqual(support.values(self.logdir / "b")["note"].tensor.string_val, [b"hello"])

    def test_a_repeat_stays_apart_when_another_name_has_the_tag(self):
        summary, writer = ss.ScopedSummary(), self.open_writer()

        @tf.function
        def step():
            summary.scalar("top_1", 2)
            summary.scalar("top_1", 3)
            return summary.collect()

        writer.run().scalar("top 1", 1, 0)
        with self.assertWarns(ss.SummaryWarning):
            writer.write(step(), 0)
        writer.flush()
        self.assertEqual([v.simple_value for v in support.values(self.logdir).values()], [1, 2, 3])

    def test_text_under_xla(self):
        @tf.function(jit_compile=True)
        def step(summary, only):
            summary.scalar("loss", 1)
            summary.text("note", "hello")
            return summary.collect(only)

        self.assertRaisesRegex(ValueError, "'note'.*XLA", step, ss.ScopedSummary(), None)
        self.assertEqual(self.written_scalars(step(ss.ScopedSummary(), "loss")), {"loss": 1})

    def test_retracing_adds_no_number_and_keeps_no_graph(self):
        summary, graphs = ss.ScopedSummary(), []

        def step(x):
            graphs.append(weakref.ref(v1.get_default_graph()))
            summary.scalar("loss", tf.reduce_sum(x))
            summary.video("clip", tf.ones([2, 2, 2]))
            return summary.collect()

        function = tf.function(step)
        for size in (1, 2, 3):
            self.assertEqual(self.written_scalars(function(tf.ones([size]))), {"loss": size})
        del function
        gc.collect()
        gc.collect()
        self.assertEqual([graph() for graph in graphs], [None] * 3)

    def test_a_function_that_does_not_collect_gets_a_warning(self):
        summary = ss.ScopedSummary()
        tf.function(lambda: summary.scalar("lost", 1))()
        with self.assertWarnsOnce("'lost'.*return collect"):
            self.assertEmpty(summary.collect())

    def test_keras_tracing_for_shapes_is_no_cause_for_a_warning(self):
        summary = ss.ScopedSummary()

        class Watched(tf.keras.layers.Layer):
            def call(self, x):
                summary.scalar("mean", tf.reduce_mean(x))
                return x

        layers = tf.keras.Sequential([tf.keras.Input([2]), Watched()])
        layers(tf.ones([1, 2]))
        self.assertEqual(list(self.written_scalars(summary.collect()).values()), [1])

    def test_a_name_that_was_collected_is_replaced(self):
        summary = ss.ScopedSummary()

        @tf.function
        def unrolled():
            collected = []
            for number in range(3):
                summary.scalar("loss", number)
                collected.append(summary.collect())
            return collected

        for step, values in enumerate(unrolled()):
            self.write(values, step)
        self.assertEqual(list(support.values(self.logdir)), ["loss"])
        self.assertEqual(support.points(self.logdir), [(0, 0), (1, 1), (2, 2)])

    def test_what_only_left_out_is_no_cause_for_a_warning(self):
        summary = ss.ScopedSummary()

        @tf.function
        def step():
            summary.scalar("loss", 1)
            summary.scalar("other", 2)
            return summary.collect(only="loss")

        self.assertEqual(self.written_scalars([step(), summary.collect()]), {"loss": 1})


class ReplicaTest(tf_support.TestCase):
    @parameterized.parameters(*REPLICA_WAYS)
    def test_replicas_are_combined(self, way):
        summary = ss.ScopedSummary()

        def step(x):
            summary.scalar("mean", x)
            with tf.name_scope("replica_1"):
                summary.scalar("sum", x, reduce="sum")
            summary.histogram("all", x)
            summary.tensor("first", x)
            return summary.collect()

        found = self.written_scalars(REPLICA_WAYS[way](step, (1, 3))())
        self.assertEqual(found, {"mean": 2, "replica_1/sum": 4})
        logs = ss.read(self.logdir)
        self.assertEqual(logs.histograms(".", "all")[0].value.sum, 4)
        self.assertEqual(logs.tensors(".", "first")[0].value, 1)

    @parameterized.product(
        way=["eager", "traced"],
        batches=[([1, 2, 3], [10]), ([1, 2, 6], []), ([], []), ([math.nan], [1])],
    )
    def test_weight_keeps_the_mean_of_uneven_batches(self, way, batches):
        summary = ss.ScopedSummary()

        def step(x):
            summary.scalar("loss", tf.reduce_mean(x), weight=tf.size(x))
            return summary.collect()

        found = self.written_scalars(REPLICA_WAYS[way](step, batches)())
        joined = batches[0] + batches[1]
        np.testing.assert_equal(found, {"loss": np.mean(joined)} if joined else {})

    @parameterized.parameters(*REPLICA_WAYS)
    def test_a_pr_curve_counts_all_replicas_examples(self, way):
        summary = ss.ScopedSummary()

        def step(x):
            summary.pr_curve("pr", x > 2, x / 10, thresholds=3)
            return summary.collect()

        with ss.Writer(self.logdir) as writer:
            writer.write(REPLICA_WAYS[way](step, ([1, 3, 6], [7, 8, 2]))(), 0)
        (point,) = ss.read(self.logdir).points(".", "pr", "pr_curve")
        self.assertEqual(point.value.true_positives.tolist(), [4, 3, 0])
        self.assertEqual(point.value.false_positives.tolist(), [2, 0, 0])

    @parameterized.product(is_traced=[False, True], where=["inside", "outside", "both"])
    def test_collecting_inside_or_outside_the_replicas(self, is_traced, where):
        summary = ss.ScopedSummary()

        def replica(x):
            summary.scalar("total", x, reduce="sum")
            return {} if where == "outside" else summary.collect()

        run_replicas = across(replica, (1, 3))

        def step():
            summary.scalar("rate", 5, reduce="sum")
            return [run_replicas(), {} if where == "inside" else summary.collect()]

        found = self.written_scalars((tf.function(step) if is_traced else step)())
        self.assertEqual(found, {"total": 4, "rate": 5})

    def test_a_name_scope_that_only_the_first_replica_numbers(self):
        summary = ss.ScopedSummary()

        def replica(x):
            for factor in (1, 10):
                with tf.name_scope("head"):
                    summary.scalar("loss", factor * x)
            return summary.collect()

        run_replicas = across(replica, (1, 3))

        @tf.function
        def step():
            with tf.name_scope("head"):
                pass
            return run_replicas()

        self.assertEqual(self.written_scalars(step()), {"head_1/loss": 2, "head_2/loss": 20})

    @parameterized.parameters("eager", "traced")
    def test_stats_are_those_of_the_whole_batch(self, way):
        summary = ss.ScopedSummary()

        def step(x):
            stats.metric(summary, "x", x)
            stats.activation(summary, "x", x)
            stats.parameter(summary, "x", [3, 4])
            return summary.collect()

        self.assertEqual(
            self.written_scalars(REPLICA_WAYS[way](step, ([2, -2, 1], [4]))()),
            {
                "metric/x/avg": 1.25,
                "activation/x/norm": 5,
                "activation/x/ratio": 0.75,
                "parameter/x/norm": 5,
            },
        )

    def test_local_results_side_by_side(self):
        summary = ss.ScopedSummary()

        def step(x):
            summary.scalar("loss", x)
            return summary.collect()

        self.write(tf_support.mirrored().experimental_local_results(across(step, (1, 3))()))
        self.assertEqual(support.points(self.logdir), [(0, 2)])

    def test_an_evaluator_is_chief_of_its_own_logs(self):
        for task, expected in (("evaluator", True), ("worker", False)):
            cluster = tf.train.ClusterSpec({"chief": ["localhost:1"], "worker": ["localhost:2"]})
            resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(cluster, "", task, 0)
            self.assertEqual(
                ss.is_chief(types.SimpleNamespace(cluster_resolver=resolver)), expected
            )

    def test_a_process_outside_any_cluster_is_chief(self):
        self.assertTrue(ss.is_chief(tf_support.mirrored()))
        self.assertTrue(ss.is_chief())


if __name__ == "__main__":
    absltest.main()
