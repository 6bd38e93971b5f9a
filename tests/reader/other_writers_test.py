"""Reading what other tools write."""

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorboard.plugins.hparams import api as hp

import scoped_summary as ss
from scoped_summary import testing
from tests import support, tf_support
from tests.tf_support import v1

IMAGES = np.arange(36, dtype=np.uint8).reshape(2, 2, 3, 3)
CLIPS = np.full((2, 4, 1), 0.5, np.float32)


class OtherWritersTest(tf_support.TestCase, testing.SummaryAssertions):
    def check(self, image, text, audio=None):
        logs = ss.read(self.logdir)
        self.assertLogged(logs, ".", "loss", {0: 0, 1: 0.5})
        histogram = logs.histograms(".", "h")[-1].value
        self.assertEqual((histogram.count, histogram.counts.sum()), (3, 3))
        self.assertEqual((histogram.edges[0], histogram.edges[-1]), (1, 4))
        self.assertLen(histogram.edges, len(histogram.counts) + 1)
        np.testing.assert_array_equal(logs.images(".", image)[-1].value.to_array(), IMAGES[1])
        self.assertEqual([point.value for point in logs.texts(".", text)], ["é", "é"])
        if audio:
            clip = logs.audio(".", audio)[-1].value
            self.assertEqual(clip.sample_rate, 8000)
            np.testing.assert_allclose(clip.to_array(), CLIPS[0] * 32768, atol=1)
        return logs

    def test_file_writer(self):
        with tf.Graph().as_default() as graph, v1.Session() as session:
            v1.summary.scalar("loss", fed := v1.placeholder(tf.float32, []))
            v1.summary.histogram("h", [1, 2, 4])
            v1.summary.image("i", IMAGES)
            v1.summary.audio("a", CLIPS, 8000)
            v1.summary.text("t", tf.constant("é"))
            with v1.summary.FileWriter(str(self.logdir), graph) as writer:
                for step in range(2):
                    writer.add_summary(session.run(v1.summary.merge_all(), {fed: step / 2}), step)
        self.check("i/image/1", "t", "a/audio/1")

    def test_tensor_scalars_whose_metadata_is_only_in_the_first_file(self):
        self.logdir.mkdir(exist_ok=True)
        for number in range(3):
            with tf.io.TFRecordWriter(f"{self.logdir}/events.out.tfevents.{number}") as file:
                for step in range(10 * number, 10 * number + 10):
                    value = v1.Summary.Value(tag="loss", tensor=tf.make_tensor_proto(0.5))
                    value.metadata.plugin_data.plugin_name = "" if number else "scalars"
                    event = v1.Event(wall_time=step + 1, step=step, summary={"value": [value]})
                    file.write(event.SerializeToString())
        self.assertLen(ss.read(self.logdir).scalars(".", "loss"), 30)

    def test_tf_summary(self):
        writer = tf.summary.create_file_writer(str(self.logdir))
        with writer.as_default():
            hp.hparams({"width": 8})
            for step in range(2):
                tf.summary.scalar("loss", step / 2, step)
                tf.summary.histogram("h", [1, 2, 4], step)
                tf.summary.image("i", IMAGES, step)
                tf.summary.audio("a", CLIPS, 8000, step)
                tf.summary.text("t", "é", step)
        writer.close()
        logs = self.check("i", "t", "a")
        self.assertEqual([point.step for point in logs.images(".", "i")], [0, 0, 1, 1])
        self.assertEqual(logs.hparams("."), {"width": 8})

    @parameterized.parameters("tensorboardX", "torch")
    def test_summary_writer(self, package):
        module = support.require(package)
        if package == "torch":
            module = support.require("torch.utils.tensorboard")
        with module.SummaryWriter(str(self.logdir)) as writer:
            for step in range(2):
                writer.add_scalar("loss", step / 2, step)
                writer.add_histogram("h", np.array([1, 2, 4]), step)
                writer.add_image("i", IMAGES[1], step, dataformats="HWC")
                writer.add_text("t", "é", step)
            writer.add_hparams(
                {"width": 8}, {"score": 1}, **{"run_name" if package == "torch" else "name": "hp"}
            )
            if package == "torch":
                writer.add_scalar("precise", 0.1, 0, new_style=True, double_precision=True)
        logs = self.check("i", "t/text_summary")
        self.assertEqual(logs.leaderboard("score", mode="max"), [("hp", 1, 0, {"width": 8})])
        if package == "torch":
            self.assertLogged(logs, ".", "precise", {0: 0.1}, tolerance=0)

    @parameterized.parameters("tensorboardX", "torch.utils.tensorboard")
    def test_add_hparams_describes_the_run_that_called_it(self, package):
        module = support.require(package)
        for name, widths in (("one", [8]), ("several", [1, 2])):
            with module.SummaryWriter(str(self.logdir / name)) as writer:
                writer.add_scalar("loss", 1, 5)
                for width in widths:
                    writer.add_hparams({"width": width}, {"loss": 9, "score": width})
        for runs in (None, "one"):
            logs = ss.read(self.logdir, runs=runs)
            self.assertEqual(logs.leaderboard("loss", mode="min")[0], ("one", 1, 5, {"width": 8}))
            self.assertEqual(logs.leaderboard("score", mode="max")[0], ("one", 8, 0, {"width": 8}))
            self.assertEqual((logs.hparams("one"), logs.status("one")), ({}, "done"))
        self.assertLen(ss.read(self.logdir).leaderboard("score", mode="max"), 3)

    def test_hyperparameters_in_a_table_as_cleanrl_writes_them(self):
        given = {"env_id": "CartPole-v1", "seed": 3, "rate": 2.5e-4, "cuda": True, "kl": None}
        rows = "\n".join(f"|{key}|{value}|" for key, value in given.items())
        with support.require("tensorboardX").SummaryWriter(str(self.logdir)) as writer:
            writer.add_text("hyperparameters", f"|param|value|\n|-|-|\n{rows}")
        logs = ss.read(self.logdir, tags="loss")
        self.assertEqual(logs.hparams(".", inherit=True), {**given, "kl": "None"})

    def test_keras(self):
        model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        callback = tf.keras.callbacks.TensorBoard(str(self.logdir))
        callbacks = [callback, hp.KerasCallback(str(self.logdir), {"width": 1})]
        history = model.fit(np.eye(4), np.ones(4), epochs=2, verbose=0, callbacks=callbacks).history
        (curve,) = ss.read(self.logdir).curves("epoch_loss", split="train").values()
        self.assertEqual((curve.hparams, curve.status), ({"width": 1}, "done"))
        self.assertLogged(self.logdir, "train", "epoch_loss", dict(enumerate(history["loss"])))

    @parameterized.product(
        dtype=["bool", "int8", "uint64", "float16", "bfloat16", "float64", "complex64"],
        numbers=[1, [1, 0], []],
    )
    def test_tensor_protos(self, dtype, numbers):
        array = np.array(numbers).astype(tf.as_dtype(dtype).as_numpy_dtype)
        packed = v1.Summary(value=[{"tag": "x", "tensor": tf.make_tensor_proto(array)}])
        self.assertEqual(testing.parse(packed)["x"].tolist(), numbers)

    def test_a_tensor_proto_that_leaves_out_repeats(self):
        short = v1.Summary(value=[{"tag": "x", "tensor": tf.make_tensor_proto([1, 2], shape=[4])}])
        self.assertEqual(testing.parse(short)["x"].tolist(), [1, 2, 2, 2])


if __name__ == "__main__":
    absltest.main()
