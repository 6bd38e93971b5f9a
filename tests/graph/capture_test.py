import concurrent.futures
import importlib
import threading

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorboard.summary import v2 as summary_v2

import scoped_summary as ss
from scoped_summary import adanet, testing
from tests import support, tf_support
from tests.tf_support import v1

KINDS = ("scalar", "histogram", "image", "audio", "text")
IMAGES, CLIPS = np.full((2, 2, 2, 1), 0.5, np.float32), np.zeros((2, 4, 1), np.float32)


def functions():
    modules = tf.summary, v1.summary, tf.compat.v2.summary
    return [getattr(module, kind) for module in modules for kind in KINDS]


class CaptureTest(tf_support.GraphTestCase, testing.SummaryAssertions):
    def test_v1_arguments(self):
        summary = ss.ScopedSummary("net")
        with summary.capture():
            v1.summary.scalar("s", 1, ["collection"], "f")
            v1.summary.histogram(name="h", values=[1], collections=["collection"])
            v1.summary.image("i", IMAGES, 1, ["collection"], "f")
            v1.summary.audio(name="a", tensor=CLIPS, sample_rate=8000, max_outputs=1)
            v1.summary.text("t", tf.constant("hello"), ["collection"])
        self.assertTags(summary, ["f/f/s", "h", "f/f/i/image", "a/audio", "t"])
        self.assertEqual(self.graph.get_all_collection_keys(), ["collection"])

    def test_tensorflows_helpers_and_tf_slim(self):
        slim, summary = support.require("tf_slim"), ss.ScopedSummary()
        with v1.variable_scope("round0/dnn"), summary.current_scope(), summary.capture():
            weight = v1.get_variable("w", initializer=[1.0, 3.0])
            slim.summaries.add_scalar_summary(tf.reduce_sum(weight), "total", "losses")
            slim.summaries.add_histogram_summary(tf.identity(weight, name="hidden"))
            slim.summarize_weights()
            slim.summaries.add_zero_fraction_summary(tf.nn.relu(weight, name="act"))
            slim.summarize_tensors([weight])
            v1.train.string_input_producer(["a"])
        self.session.run(weight.initializer)
        found = testing.evaluate(summary)
        self.assertEqual(found["losses/total"], 4)
        self.assertContainsSubset(["hidden", "input_producer/fraction_of_32_full"], found)
        self.assertNotIn("round0", "".join(found))
        self.assertIsNone(v1.summary.merge_all())

    @parameterized.parameters(ss.ScopedSummary, adanet._ScopedSummaryV2, adanet._TPUScopedSummary)
    def test_every_other_summary_function(self, cls):
        summary = cls("net")
        raw = v1.Summary(value=[{"tag": "raw tag", "simple_value": 3}]).SerializeToString()
        with (
            tf.name_scope("net"),
            summary.current_scope(),
            adanet.monkey_patched_summaries(summary),
        ):
            v1.summary.tensor_summary("tensor", tf.constant([1, 2]))
            v1.summary.text("text", tf.constant("hello"))
            tf.summary.write("written", lambda: tf.constant([5]), step=0)
            tf.summary.experimental.write_raw_pb(tf.constant([raw]), step=0)
            summary_v2.scalar("bound_early", 4, step=0)
            if tf.get_static_value(tf.summary.should_record_summaries()):
                tf.summary.scalar("guarded", 6)
        self.assertTags(summary, ["tensor", "text", "written", "raw tag", "bound_early", "guarded"])
        self.assertScalars(summary, {"raw tag": 3, "bound_early": 4, "guarded": 6})
        self.assertEmpty(self.graph.get_collection(v1.GraphKeys.SUMMARIES))

    def test_what_is_written_keeps_its_dashboard(self):
        summary = ss.ScopedSummary()
        raw = v1.Summary(value=[{"tag": "raw", "simple_value": 3}]).SerializeToString()
        with summary.capture():
            summary_v2.histogram("h", [1.0, 2.0], step=0)
            tf.summary.experimental.write_raw_pb(raw, step=0)
        self.write(self.session.run(summary.collect()), 5)
        self.assertEqual(ss.read(self.logdir).histograms(".", "h")[0].value.count, 2)
        self.assertEqual(support.points(self.logdir, "raw"), [(5, 3)])

    def test_tensorflows_record_if(self):
        summary, step = ss.ScopedSummary(), v1.placeholder(tf.int64, [])
        with summary.capture(), tf.summary.record_if(lambda: tf.equal(step % 100, 0)):
            tf.summary.scalar("loss", 1, step)
        fetches = summary.collect()
        for number in (0, 1, 100):
            self.write(self.session.run(fetches, {step: number}), number)
        self.assertEqual(support.steps(self.logdir), [0, 100])

    def test_code_that_merges_its_own_summaries(self):
        v1.summary.scalar("loss", 9)
        with ss.ScopedSummary().capture():
            v1.summary.scalar("loss", 1)
            v1.summary.scalar("own", 2, ["mine"])
            merged = [v1.summary.merge_all(), v1.summary.merge_all("mine")]
            merged.append(v1.summary.merge(v1.get_collection(v1.GraphKeys.SUMMARIES)[1:]))
        self.assertEqual(
            list(map(testing.parse, self.session.run([*merged, v1.summary.merge_all()]))),
            [{"loss": 1}, {"own": 2}, {"loss": 1}, {"loss": 9}],
        )

    def test_all_that_tensorflow_accepts(self):
        summary = ss.ScopedSummary()
        with summary.capture():
            tf.summary.image("alpha", np.full((1, 1, 1, 2), (7, 9), np.uint8))
            tf.summary.image("none", IMAGES, max_outputs=0)
            tf.summary.image("some", IMAGES, max_outputs=v1.placeholder_with_default(1, []) + 0)
            tf.summary.text("deep", [[["a"]]])
            tf.summary.text("bytes", b"\xff")
        for found in map(testing.evaluate, (summary, summary.collect())):
            self.assertCountEqual(found, ["alpha/image/0", "some/image/0", "deep", "bytes"])
            self.assertEqual(found["alpha/image/0"].to_array().tolist(), [[[7, 7, 7, 9]]])
            self.assertEqual((found["deep"], found["bytes"]), ([[["a"]]], "\\xff"))

    def test_ops_that_join_the_collection_some_other_way_are_kept(self):
        bound_early, summary = v1.summary.scalar, ss.ScopedSummary()
        by_hand = v1.Summary(value=[{"tag": "by_hand", "simple_value": 2}]).SerializeToString()
        with tf.name_scope("net"), summary.current_scope(), summary.capture():
            bound_early("early", 1)
            v1.add_to_collection(v1.GraphKeys.SUMMARIES, tf.constant(by_hand))
            v1.add_to_collection(v1.GraphKeys.SUMMARIES, summary.scalar("own", 3))
            inside = v1.summary.merge_all()
        for merged in (inside, summary.merged()):
            self.assertEqual(self.tags(merged), ["early", "by_hand", "own"])
        self.assertEmpty(v1.get_collection(v1.GraphKeys.SUMMARIES))

    def test_a_typed_name_keeps_a_prefix_that_equals_the_hidden_scope(self):
        summary = ss.ScopedSummary()
        with tf.name_scope("train"), summary.current_scope(), summary.capture():
            v1.summary.scalar("train/loss", loss := tf.constant(1.0, name="loss"))
            v1.summary.scalar(loss.op.name, loss)
        self.assertEqual(self.tags(summary.merged()), ["train/loss", "loss"])

    def test_v2_arguments(self):
        summary = ss.ScopedSummary("net")
        with summary.capture():
            tf.summary.scalar("s", 1, 7, "A description.")
            tf.summary.histogram(name="h", data=[1], step=7, buckets=5)
            tf.summary.image("i", IMAGES, 7, 1)
            tf.summary.audio("a", CLIPS, 8000, 7, 1, "wav")
            tf.summary.text(name="t", data="hello")
        found = testing.evaluate(summary)
        self.assertCountEqual(found, ["s", "h", "i/image", "a/audio", "t"])
        self.assertEqual(found["i/image"].to_array()[0, 0], 127, "Grey stays grey.")

    @parameterized.parameters("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")
    def test_every_import_path(self, parent):
        summary = ss.ScopedSummary()
        with summary.capture():
            importlib.import_module(parent).summary.scalar("attribute", 1)
            importlib.import_module(f"{parent}.summary").scalar("module", 2)
        self.assertScalars(summary, {"attribute": 1, "module": 2})

    def test_nests_and_restores_after_an_exception(self):
        before, outer, inner = functions(), ss.ScopedSummary(), ss.ScopedSummary()
        with self.assertRaises(KeyError), outer.capture():
            with inner.capture():
                v1.summary.scalar("inner", 1)
            v1.summary.scalar("outer", 1)
            kept = v1.summary.scalar
            raise KeyError
        self.assertEqual(functions(), before)
        self.assertEqual(self.tags(kept("later", 1)), ["later"])
        self.assertTags(outer, ["outer"])
        self.assertTags(inner, ["inner"])

    def test_each_thread_has_its_own_target(self):
        before, summaries = functions(), [ss.ScopedSummary(), ss.ScopedSummary()]
        barrier = threading.Barrier(3, timeout=60)

        def declare(number):
            with self.graph.as_default(), summaries[number].capture():
                barrier.wait()
                v1.summary.scalar("loss", number)
                barrier.wait()

        with concurrent.futures.ThreadPoolExecutor() as pool:
            results = pool.map(declare, range(2))
            barrier.wait()
            v1.summary.scalar("plain", 9)
            barrier.wait()
            list(results)
        self.assertEqual([testing.evaluate(each) for each in summaries], [{"loss": 0}, {"loss": 1}])
        self.assertEqual(self.tags(v1.summary.merge_all()), ["plain"])
        self.assertEqual(functions(), before)


if __name__ == "__main__":
    absltest.main()
