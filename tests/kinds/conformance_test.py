"""What every kind in the table must do, through each front door that it has."""

import matplotlib.figure
import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import kinds
from tests import support, tf_support

PIXELS = np.arange(48, dtype=np.uint8).reshape(2, 2, 4, 3)
# For each kind: its inputs, its options, and what follows the name in each tag.
SAMPLES = {
    "scalar": [((0.5,), {}, [""])],
    "histogram": [(([1.0, 2.0],), {}, [""])],
    "image": [
        ((PIXELS,), {}, ["/image/0", "/image/1"]),
        ((PIXELS,), {"max_outputs": 1}, ["/image"]),
    ],
    "video": [((PIXELS / 9,), {"fps": 4}, ["/gif"])],
    "figure": [((matplotlib.figure.Figure(figsize=(1, 1)),), {}, ["/image"])],
    "audio": [((np.int16([[1, -9, 5]]),), {"sample_rate": 8000}, ["/audio/0"])],
    "text": [(([["a", "b"]],), {}, [""])],
    "tensor": [((np.eye(2),), {}, [""])],
    "pr_curve": [
        (([True, False, True], [0.7, 0.7, 0.1]), {"thresholds": 11}, [""]),
        (([1, 0], [0.5, 0.2]), {"weights": [2, 3]}, [""]),
    ],
    "mesh": [((np.eye(3),), {"faces": [[0, 1, 2]]}, ["_VERTEX", "_FACE"])],
    "embedding": [((np.eye(3),), {"labels": list("abc")}, [""])],
}
# These describe a whole run, or bring their own tags, so they take no name.
NAMELESS = {"hparams", "layout", "raw", "status"}
SERIES = [name for name in kinds.KINDS if name not in NAMELESS]
DECLARED = [name for name in SERIES if hasattr(ss.ScopedSummary, name)]


class ConformanceTest(tf_support.TestCase):
    @parameterized.product(kind=DECLARED, family=[None, "my family"])
    def test_scoped_summary_and_run_write_the_same(self, kind, family):
        for number, (inputs, options, ends) in enumerate(SAMPLES[kind]):
            options = {**options, "family": family, "description": "Some *text*."}
            summary = ss.ScopedSummary(str(number))
            serialized = getattr(summary, kind)("/top 1", *inputs, **options)
            self.write(summary.collect())
            from_run = self.logged(kind, "/top 1", *inputs, 0, **options)

            tags = [("my_family/my_family/top_1" if family else "top_1") + end for end in ends]
            self.assertEqual(tf_support.tags_in(serialized.numpy()), tags)
            self.assertEqual(list(from_run), tags)
            arrays = ss.ArraySummary(f"arrays{number}")
            getattr(arrays, kind)("/top 1", *inputs, **options)
            self.write(arrays.collect())
            self.assertEqual(support.values(self.logdir / arrays.scope), from_run)
            self.assertEqual(support.values(self.logdir / str(number)), from_run)
            self.assertEqual(from_run[tags[0]].metadata.summary_description, "Some *text*.")

    @parameterized.parameters(SERIES)
    def test_the_reader_knows_what_a_run_wrote(self, kind):
        inputs, options, ends = SAMPLES[kind][0]
        with ss.Writer(self.logdir).run() as run:
            getattr(run, kind)("x", *inputs, 7, **options)
        logs, stored = ss.read(self.logdir), kinds.named(kind).stored_as().name
        self.assertEqual(logs.tags("."), {f"x{end}": stored for end in ends})
        self.assertEqual([point.step for point in logs.points(".", f"x{ends[0]}", kind)], [7])

    @parameterized.parameters(SERIES)
    def test_a_refusal_names_the_summary_and_claims_no_tag(self, kind):
        inputs, options, ends = SAMPLES[kind][0]
        with ss.Writer(self.logdir).run() as run:
            with self.assertRaisesRegex(TypeError, f"{kind} 'a@b'"):
                getattr(run, kind)("a@b", object(), *inputs[1:], 0, **options)
            getattr(run, kind)("a#b", *inputs, 0, **options)
        self.assertCountEqual(support.values(self.logdir), [f"a_b{end}" for end in ends])

    def test_an_unknown_kind_is_an_error(self):
        self.assertRaisesRegex(ValueError, "no kind 'imgae'.*image", kinds.named, "imgae")


if __name__ == "__main__":
    absltest.main()
