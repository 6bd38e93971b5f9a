import concurrent.futures
import importlib
import threading

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import testing
from tests import tf_support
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
        self.assertEmpty(self.graph.get_all_collection_keys())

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
