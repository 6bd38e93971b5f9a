import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import stats, testing
from tests import support, tf_support
from tests.tf_support import v1

HALVES = np.float16([[30000, -40000], [0, 0]])


class StatsTest(tf_support.TestCase):
    def test_nested_parameters_as_flax_has_them(self):
        with ss.Writer(self.logdir).run() as run:
            stats.model(run, {"Dense_0": {"kernel": [3, 4]}}, {"Dense_0": {"kernel": [2]}}, 0)
        self.assertEqual(support.points(self.logdir, "parameter/Dense_0/kernel/norm"), [(0, 5)])
        self.assertEqual(support.points(self.logdir, "gradient/Dense_0/kernel/norm"), [(0, 2)])

    def both(self, record):
        """Returns what `record(target, step)` logs, which must not depend on the target."""
        with tf.Graph().as_default(), v1.Session() as session:
            record(summary := ss.ScopedSummary("graph"), None)
            self.write(session.run(summary.collect()))
        with ss.Writer(self.logdir).run("host") as run:
            record(run, 0)
        found = support.values(self.logdir / "host")
        self.assertEqual(support.values(self.logdir / "graph"), found)
        return {
            tag: v.histo.num if v.HasField("histo") else v.simple_value for tag, v in found.items()
        }

    @parameterized.parameters(
        ("metric", {"avg": -2500}),
        ("activation", {"norm": 50000, "ratio": 0.25}),
        ("parameter", {"norm": 50000}),
        ("gradient", {"norm": 50000}),
    )
    def test_half_precision(self, name, scalars):
        found = self.both(lambda target, step: getattr(stats, name)(target, "x", HALVES, step))
        self.assertEqual(
            found, {f"{name}/x": 4, **{f"{name}/x/{key}": v for key, v in scalars.items()}}
        )

    @parameterized.parameters((None, "x"), ("50. gradient", "50._gradient/x"))
    def test_prefix(self, prefix, tag):
        found = self.both(
            lambda target, step: stats.gradient(target, "x", [3, 4], step, prefix=prefix)
        )
        self.assertEqual(found, {tag: 2, f"{tag}/norm": 5})

    def test_missing_and_sparse_gradients(self):
        def record(target, step):
            stats.gradient(target, "none", None, step)
            sparse = tf.IndexedSlices(*map(tf.constant, ([[1.0], [2.0], [4.0]], [0, 0, 2], [5, 1])))
            stats.gradient(target, "sparse", sparse, step)

        self.assertEqual(self.both(record), {"gradient/sparse": 5, "gradient/sparse/norm": 5})

    def test_a_sparse_gradient_of_unknown_length(self):
        def record(target, step):
            sparse = tf.IndexedSlices(tf.constant([3.0, 4.0]), tf.constant([0, 2]))
            stats.gradient(target, "x", sparse, step)

        self.assertEqual(self.both(record), {"gradient/x": 3, "gradient/x/norm": 5})

    def norms(self):
        return {
            tag: v.simple_value for tag, v in support.values(self.logdir).items() if "norm" in tag
        }

    def test_tensorflow_and_keras_variables(self):
        layer = tf.keras.layers.Dense(1, kernel_initializer="ones", use_bias=False, name="dense")
        layer(tf.ones([1, 4]))
        variables = [tf.Variable(3.0, name="a.b"), tf.Variable(4.0), tf.Variable(5.0), layer.kernel]
        summary = ss.ScopedSummary()
        stats.model(summary, variables, [tf.constant(7.0), None, None, None])
        self.write(summary.collect())
        self.assertEqual(
            self.norms(),
            {
                "parameter/a/b/norm": 3,
                "gradient/a/b/norm": 7,
                "parameter/dense/kernel/norm": 2,
                "parameter/Variable/norm": 4,
                "parameter/Variable_1/norm": 5,
            },
        )
        self.assertRaisesRegex(
            ValueError, "1 gradients for 4", stats.model, summary, variables, [1]
        )

    def test_a_hidden_variable_scope_stays_out_of_tags(self):
        with tf.Graph().as_default():
            for scope in ("a", "b"):
                summary = ss.ScopedSummary(scope)
                with tf.name_scope("search"), v1.variable_scope(scope), summary.current_scope():
                    stats.model(summary, [v1.get_variable("dense/w", []), tf.Variable(1, name="v")])
                self.assertContainsSubset(
                    ["parameter/dense/w", "parameter/v"], testing.evaluate(summary)
                )

    def test_pytorch_parameters(self):
        torch = support.require("torch")
        model = torch.nn.Sequential(torch.nn.Linear(2, 1))
        torch.nn.init.zeros_(model[0].weight)
        torch.nn.init.ones_(model[0].bias).requires_grad_(False)
        model(torch.tensor([3.0, 4.0])).backward()
        with ss.Writer(self.logdir).run() as run:
            stats.model(run, model.named_parameters(), step=0)
            self.assertRaisesRegex(
                TypeError, "named_parameters", stats.model, run, model.parameters(), step=1
            )
        self.assertEqual(
            self.norms(),
            {"parameter/0/weight/norm": 0, "gradient/0/weight/norm": 5, "parameter/0/bias/norm": 1},
        )

    def test_bad_targets_and_a_missing_step(self):
        self.assertRaisesRegex(TypeError, "target", stats.metric, self.open_writer(), "x", 1, 0)
        self.assertRaisesRegex(TypeError, "step", stats.metric, self.open_writer().run(), "x", 1)
        self.assertRaisesRegex(TypeError, "step=", stats.model, self.open_writer().run(), {}, 5)


if __name__ == "__main__":
    absltest.main()
