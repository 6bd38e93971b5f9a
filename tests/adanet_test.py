import contextlib
import io

import numpy as np
import PIL.Image
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import adanet
from tests import support, tf_support
from tests.tf_support import v1

DEFERRED = [adanet._ScopedSummaryV2, adanet._TPUScopedSummary]
IMAGES, CLIPS = np.full((5, 2, 2, 3), 100, np.uint8), np.zeros((5, 8), np.float32)


class AdaNetTest(tf_support.TestCase):
    @contextlib.contextmanager
    def declaring(self, cls, mode, **options):
        """Gives a summary, and then writes its pairs at step 10 under another name scope."""
        with tf.Graph().as_default() if mode == "graph" else contextlib.nullcontext():
            summary = cls(str(self.logdir), **options)
            yield summary
            writer = tf.summary.create_file_writer(summary.logdir)
            with writer.as_default(), tf.name_scope("elsewhere"):
                ops = [fn(tensor, 10) for fn, tensor in summary.summary_tuples()]
            if mode == "graph":
                with v1.Session() as session:
                    for op in (writer.init(), *ops, writer.flush()):
                        session.run(op)
            else:
                writer.close()

    @parameterized.product(cls=DEFERRED, mode=["graph", "eager"])
    def test_a_float_sample_rate(self, cls, mode):
        with self.declaring(cls, mode) as summary:
            summary.audio("sound", CLIPS[:1], 8000.0)
        logs = ss.read(self.logdir)
        (tag,) = logs.tags(".")
        self.assertEqual(logs.audio(".", tag)[0].value.sample_rate, 8000)

    def test_one_interface(self):
        self.assertIs(adanet._ScopedSummary, ss.ScopedSummary)
        for cls in (adanet._ScopedSummary, *DEFERRED):
            self.assertTrue(issubclass(cls, adanet.Summary))
        self.assertRaises(TypeError, adanet.Summary)

    @parameterized.parameters(*DEFERRED)
    def test_properties(self, cls):
        summary = cls("/top", "round", "net")
        self.assertEqual(
            (summary.logdir, summary.namespace, summary.scope), ("/top/round/net", "round", "net")
        )
        self.assertEqual(cls("/top").logdir, "/top")

    @parameterized.parameters("graph", "eager")
    def test_tpu_class_writes_v1_encodings(self, mode):
        with self.declaring(adanet._TPUScopedSummary, mode, scope="net") as summary:
            with tf.name_scope("hidden"), summary.current_scope(), tf.name_scope("outer"):
                summary.scalar("top 1", tf.constant(7), family="f")
            summary.histogram("/h", [1.0, np.nan])
            summary.image("i", IMAGES, 2)
            summary.audio("a", CLIPS, 8000, 1)
        events = support.events(self.logdir / "net")[1:]
        self.assertEqual(
            [(event.step, [value.tag for value in event.summary.value]) for event in events],
            [
                (10, ["f/outer/f/top_1"]),
                (10, ["h"]),
                (10, ["i/image/0", "i/image/1"]),
                (10, ["a/audio"]),
            ],
        )
        self.assertEqual(events[0].summary.value[0].simple_value, 7)
        self.assertEqual(events[1].summary.value[0].histo.num, 1)

    def test_tpu_class_numbers_repeats_in_a_graph(self):
        with self.declaring(adanet._TPUScopedSummary, "graph") as summary:
            summary.scalar("x", 0)
            summary.clear_summary_tuples()
            summary.scalar("x", 1)
            summary.scalar("x", 2)
        found = {tag: value.simple_value for tag, value in support.values(self.logdir).items()}
        self.assertEqual(found, {"x": 1, "x_1": 2})

    @parameterized.parameters("graph", "eager")
    def test_v2_class_writes_v2_encodings(self, mode):
        with self.declaring(adanet._ScopedSummaryV2, mode) as summary:
            with tf.name_scope("outer"):
                summary.scalar("/top 1 (val)", tf.constant(7), family="f", description="Hello.")
            summary.histogram("h", [1.0, 2.0, np.nan], buckets=4)
            summary.image("i", IMAGES, 2)
            summary.audio("a", CLIPS, 8000, encoding="wav")
        found = support.values(self.logdir)
        self.assertCountEqual(found, ["outer/top 1 (val)", "h", "i", "a"])
        arrays = {tag: tf.make_ndarray(value.tensor) for tag, value in found.items()}
        self.assertEqual(
            (arrays["outer/top 1 (val)"], arrays["outer/top 1 (val)"].dtype), (7, np.float32)
        )
        self.assertEqual(found["outer/top 1 (val)"].metadata.summary_description, "Hello.")
        self.assertEqual(arrays["h"][:, 2].tolist(), [1, 0, 0, 1])
        self.assertEqual((arrays["i"].shape, arrays["a"].shape), ((4,), (3, 2)))
        np.testing.assert_array_equal(PIL.Image.open(io.BytesIO(arrays["i"][2])), IMAGES[0])

    @parameterized.product(cls=DEFERRED, mode=["graph", "eager"])
    def test_declaring_checks_no_shape_and_no_writer_does_nothing(self, cls, mode):
        with tf.Graph().as_default() if mode == "graph" else contextlib.nullcontext():
            summary = cls(str(self.logdir))
            with adanet.monkey_patched_summaries(summary):
                v1.summary.scalar("s", 1, ["collection"], "family")
                v1.summary.image("i", 1, 3, ["collection"], "family")
                tf.summary.histogram("h", 1, step=3, buckets=2)
                tf.summary.audio("a", 1, 3, encoding="wav")
            results = [fn(tensor, 1) for fn, tensor in summary.summary_tuples()]
            results = v1.Session().run(results) if mode == "graph" else results
        self.assertEqual(list(map(bool, results)), [False] * 4)
        self.assertFalse(self.logdir.exists())

    @parameterized.parameters(*DEFERRED)
    def test_skip(self, cls):
        summary = cls(str(self.logdir), skip_summary=True)
        summary.scalar("x", object())
        self.assertEqual(summary.summary_tuples(), ())

    def test_captures_for_a_class_written_with_plain_calls(self):
        class Prefixed(adanet.Summary):
            image = histogram = audio = None

            def scalar(self, name, tensor, family=None):
                return v1.summary.scalar(f"mine/{name}", tensor, family=family)

        with tf.Graph().as_default(), adanet.monkey_patched_summaries(Prefixed()):
            serialized = v1.Session().run(v1.summary.scalar("x", 1))
        self.assertEqual(tf_support.tags_in(serialized), ["mine/x"])


if __name__ == "__main__":
    absltest.main()
