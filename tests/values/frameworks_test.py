"""Values from TensorFlow, PyTorch and JAX."""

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

    @parameterized.parameters("scipy", "jax", "sharded", "torch8", "jax8", "tensorflow8")
    def test_sparse_sharded_and_float8(self, which):
        dense = np.float32([[0, 2], [4, 0]])
        if which == "scipy":
            value = support.require("scipy.sparse").csr_matrix(dense)
        elif which == "jax":
            value = support.require("jax.experimental.sparse").BCOO.fromdense(dense)
        elif which == "sharded":
            sharded = support.require("tensorflow.python.distribute.sharded_variable")
            value = sharded.ShardedVariable([tf.Variable(dense[:1]), tf.Variable(dense[1:])])
        elif which == "torch8":
            value = (torch := support.require("torch")).tensor(dense).to(torch.float8_e4m3fn)
        elif which == "jax8":
            value = support.require("jax").numpy.array(dense, "float8_e5m2")
        else:
            value = tf.cast(dense, tf.dtypes.experimental.float8_e4m3fn)
        summary = ss.ScopedSummary("declared")
        summary.histogram("h", value)
        with ss.Writer(self.logdir) as writer:
            writer.write(summary.collect(), 0)
            writer.run().histogram("h", value, 0)
            writer.run().tensor("t", value, 0)
            writer.run().image("i", value, 0)
        logs = ss.read(self.logdir)
        self.assertEqual([logs.histograms(run, "h")[0].value.sum for run in logs.runs], [6, 6])
        np.testing.assert_array_equal(logs.tensors(".", "t")[0].value, dense)

    def test_pytorchs_dtypes_dtensors_and_tensors_that_need_grad(self):
        torch, summary = support.require("torch"), ss.ScopedSummary()
        distributed = support.require("torch.distributed.tensor")
        self.enter_context(absltest.mock.patch.dict("os.environ", GLOO_SOCKET_IFNAME="lo"))
        torch.distributed.init_process_group("gloo", f"file://{self.top}/group", None, 1, 0)
        self.addCleanup(torch.distributed.destroy_process_group)
        mesh = torch.distributed.init_device_mesh("cpu", (1,))
        sharded = distributed.distribute_tensor(torch.ones(3), mesh, [distributed.Shard(0)])
        summary.scalar("loss", torch.tensor(2.0, requires_grad=True))
        with ss.Writer(self.logdir) as writer:
            writer.write(summary.collect(), 0)
            writer.run().scalar("loss", sharded.sum(), 1)
            writer.run().hparams({"dtype": torch.float16})
        self.assertEqual(support.points(self.logdir), [(0, 2), (1, 3)])
        self.assertEqual(ss.read(self.logdir).hparams("."), {"dtype": "torch.float16"})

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

    def test_a_huge_sparse_value_is_refused_before_it_is_made_dense(self):
        huge = support.require("scipy.sparse").eye(10**6)
        self.assertRaisesRegex(ValueError, "'h' is sparse", self.logged, "histogram", "h", huge, 0)


if __name__ == "__main__":
    absltest.main()
