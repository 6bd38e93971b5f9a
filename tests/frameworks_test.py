"""Values from TensorFlow, PyTorch and JAX, and each kind through both front doors."""

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support, tf_support
from tests.tf_support import v1

MAKERS = {
    "tensor": lambda x, dtype: tf.cast(tf.constant(x), dtype),
    "variable": lambda x, dtype: tf.Variable(tf.cast(tf.constant(x), dtype)),
    "torch": lambda x, dtype: (torch := support.require("torch")).tensor(
        x, dtype=getattr(torch, dtype), requires_grad="float" in dtype
    ),
    "jax": lambda x, dtype: support.require("jax").numpy.array(x, dtype),
}
PIXELS = np.arange(48, dtype=np.uint8).reshape(2, 2, 4, 3)


class ValueTest(tf_support.TestCase):
    @parameterized.product(framework=list(MAKERS), dtype=["float32", "bfloat16"])
    def test_every_kind(self, framework, dtype):
        def make(x):
            return MAKERS[framework](x, dtype)

        step = MAKERS[framework](7, "int32")
        with ss.Writer(self.logdir).run() as run:
            run.scalar("scalar", make(1.5), step)
            run.scalars({"vector": [make(1.0), make(2.0)]}, step)
            run.histogram("histogram", make([1, 1e6]), step)
            run.image("image", make([[0, 0.5]]), step)
            run.video("video", make([[[0, 0.5]]]), step)
            run.audio("audio", make([0.5]), step, sample_rate=8000)
            run.tensor("tensor", make([1.0, 2.0]), step)
            run.hparams({"rate": make(0.5)})
        logs = ss.read(self.logdir)
        self.assertEqual(support.points(self.logdir, "scalar"), [(7, 1.5)])
        self.assertEqual(support.points(self.logdir, "vector_1"), [(7, 2)])
        self.assertAlmostEqual(logs.histograms(".", "histogram")[0].value.max, 1e6, delta=1e4)
        self.assertEqual(logs.images(".", "image/image/0")[0].value.to_array().tolist(), [[0, 128]])
        self.assertEqual(logs.images(".", "video/gif")[0].value.width, 2)
        self.assertEqual(logs.audio(".", "audio/audio/0")[0].value.to_array().item(), 16384)
        self.assertEqual(logs.tensors(".", "tensor")[0].value.tolist(), [1, 2])
        self.assertEqual(logs.hparams("."), {"rate": 0.5})

    @parameterized.parameters("tensorflow", "torch")
    def test_a_sparse_gradient_is_its_dense_form(self, framework):
        if framework == "torch":
            torch = support.require("torch")
            table = torch.nn.Embedding(3, 2, sparse=True)
            table(torch.tensor([1, 1])).sum().backward()
            gradient = table.weight.grad
        else:
            table = tf.Variable(tf.ones([3, 2]))
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.gather(table, [1, 1]))
            gradient = tape.gradient(loss, table)
        histo = self.logged("histogram", "x", gradient, 0)["x"].histo
        self.assertEqual((histo.num, histo.max, histo.sum), (6, 2, 4))

    def test_symbolic_values_point_to_scoped_summary(self):
        run = self.open_writer().run()
        with tf.Graph().as_default():
            for value in (tf.constant(1.0), tf.Variable(1.0), v1.Variable(1.0, use_resource=False)):
                self.assertRaisesRegex(TypeError, "'x'.*ScopedSummary", run.scalar, "x", value, 0)
        traced = tf.function(lambda x: run.scalar("x", x, 0))
        self.assertRaisesRegex(TypeError, "ScopedSummary", traced, tf.constant(1.0))

    def test_a_jax_tracer(self):
        traced = support.require("jax").jit(lambda x: self.open_writer().run().scalar("x", x, 0))
        self.assertRaisesRegex(TypeError, "outside jit", traced, 1.0)


class ConformanceTest(tf_support.TestCase):
    @parameterized.product(
        [
            {"kind": "scalar", "value": 0.5, "options": {}, "ends": [""]},
            {"kind": "histogram", "value": [1.0, 2.0], "options": {}, "ends": [""]},
            {"kind": "image", "value": PIXELS, "options": {}, "ends": ["/image/0", "/image/1"]},
            {"kind": "image", "value": PIXELS, "options": {"max_outputs": 1}, "ends": ["/image"]},
            {"kind": "video", "value": PIXELS / 9, "options": {"fps": 4}, "ends": ["/gif"]},
            {
                "kind": "audio",
                "value": np.int16([[1, -9, 5]]),
                "options": {"sample_rate": 8000},
                "ends": ["/audio/0"],
            },
            {"kind": "text", "value": [["a", "b"]], "options": {}, "ends": [""]},
            {"kind": "tensor", "value": np.eye(2), "options": {}, "ends": [""]},
        ],
        family=[None, "my family"],
    )
    def test_scoped_summary_and_run_write_the_same(self, kind, value, options, ends, family):
        options = {**options, "family": family, "description": "Some *text*."}
        summary = ss.ScopedSummary()
        serialized = getattr(summary, kind)("/top 1", value, **options)
        self.write(summary.collect())
        from_run = self.logged(kind, "/top 1", value, 0, **options)

        tags = [("my_family/my_family/top_1" if family else "top_1") + end for end in ends]
        self.assertEqual(tf_support.tags_in(serialized.numpy()), tags)
        self.assertEqual(list(from_run), tags)
        self.assertEqual(support.values(self.logdir), from_run)
        self.assertEqual(from_run[tags[0]].metadata.summary_description, "Some *text*.")


if __name__ == "__main__":
    absltest.main()
