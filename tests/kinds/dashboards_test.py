"""PR curves, meshes, embeddings and layouts."""

import os
import re
from unittest import mock

import numpy as np
import PIL.Image
from absl.testing import absltest, parameterized
from google.protobuf import text_format
from tensorboard.plugins.pr_curve import summary as their_curves
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig

import scoped_summary as ss
from scoped_summary import testing
from tests import support


class Logged(support.TestCase):
    def setUp(self):
        super().setUp()
        self.target = self.open_writer().run()

    def last(self, tag, kind):
        self.target.flush()
        return list(ss.read(self.logdir).points(".", tag, kind))[-1].value


class PrCurveTest(Logged):
    def test_equals_tensorboards_own_counts(self):
        support.require("tensorflow")
        random = np.random.default_rng(0)
        labels, scores, weights = random.random(500) < 0.3, *random.random((2, 500))
        scores[:2] = 0, 1
        self.target.pr_curve("pr", labels, scores, 0, thresholds=21, weights=weights)
        theirs = their_curves.pb("pr", labels, scores, 21, weights)
        expected = testing.parse(theirs)["pr/pr_curves"]
        for name, row in vars(self.last("pr", "pr_curve")).items():
            np.testing.assert_allclose(row, getattr(expected, name), 1e-5, 1e-4, err_msg=name)

    def test_nan_is_left_out_and_it_is_still_a_tensor(self):
        with self.assertWarnsOnce("NaN predictions"):
            self.target.pr_curve("pr", [[1], [0], [1]], [0.9, 0.6, np.nan], 0, thresholds=3)
        self.assertEqual(self.last("pr", "pr_curve").precision.tolist(), [0.5, 0.5, 0])
        self.assertEqual(self.last("pr", "tensor")[:2].tolist(), [[1, 1, 0], [1, 1, 0]])

    @parameterized.parameters(
        ([1, 0], [3.0, -1.0], {}, "sigmoid"),
        ([2, 0], [0.1, 0.2], {}, "0 and 1"),
        ([1, 0], [[0.1, 0.9], [0.2, 0.8]], {}, r"\(2, 2\).*\(2,\)"),
        ([1, 0], [0.1, 0.2], {"weights": [1, -1]}, "zero or more"),
        ([1, 0], [0.1, 0.2], {"thresholds": 1}, "at least 2"),
    )
    def test_refusals(self, labels, scores, options, message):
        with self.assertRaisesRegex(ValueError, message):
            self.target.pr_curve("pr", labels, scores, 0, **options)


class MeshTest(Logged):
    @parameterized.parameters(1.0, 255, 255.0)
    def test_colours_of_any_scale(self, full):
        colors = np.eye(3, dtype=type(full)) * full
        self.target.mesh("m", np.ones((2, 3, 3)), 0, faces=[[0, 1, 2]], colors=colors)
        np.testing.assert_array_equal(self.last("m_COLOR", "mesh"), [255 * np.eye(3)] * 2)
        self.assertEqual(self.last("m_FACE", "mesh").tolist(), [[[0, 1, 2]]] * 2)

    @parameterized.parameters(
        ({"faces": [[1, 2, 3]]}, "0 to 2"),
        ({"faces": [[0, 1, 2, 0]]}, "count, 3"),
        ({"colors": np.ones((2, 3))}, "for each vertex"),
    )
    def test_refusals(self, options, message):
        self.assertRaisesRegex(ValueError, message, self.target.mesh, "m", np.eye(3), 0, **options)


class EmbeddingTest(Logged):
    def entries(self):
        text = (self.logdir / "projector_config.pbtxt").read_text()
        return {
            each.tensor_name: each for each in text_format.Parse(text, ProjectorConfig()).embeddings
        }

    def rows(self, path):
        return [line.split("\t") for line in (self.logdir / path).read_text("utf-8").splitlines()]

    def test_files(self):
        vectors, images = np.float32([[0.1, 1e-9], [3, 4], [5, 6]]), np.full((3, 2, 4), 9, np.uint8)
        labels = {"word": ["a", "b", "c"], "class": np.arange(3)}
        self.target.embedding("words", vectors, 7, labels=labels, images=images)
        entry = self.entries()["words:00007"]
        np.testing.assert_array_equal(np.float32(self.rows(entry.tensor_path)), vectors)
        self.assertEqual(self.rows(entry.metadata_path)[:2], [["word", "class"], ["a", "0"]])
        self.assertEqual(entry.sprite.single_image_dim, [4, 2])
        with PIL.Image.open(self.logdir / entry.sprite.image_path) as sprite:
            np.testing.assert_array_equal(np.asarray(sprite)[::2, ::4], [[9, 9], [9, 0]])
        self.assertEqual(self.last("words", "embedding").tolist(), [3, 2])

    def test_each_label_keeps_its_row(self):
        labels = ["a\tb", "two\nlines\r", "", " ", "é\u2028", b"\xff"]
        self.target.embedding("e", np.eye(6), 0, labels=labels)
        expected = [r"a\tb", r"two\nlines\r", "\u200b", " \u200b", r"é\u2028", r"\xff"]
        self.assertEqual(self.rows("00000/e/metadata.tsv"), [[each] for each in expected])

    @parameterized.parameters("../../up", "..", 'a"b\n', "x.tfevents.1", "long" * 200)
    def test_a_name_is_only_a_name(self, name):
        with ss.Writer(self.logdir, sanitize=False).run() as run:
            run.embedding(name, np.eye(2), 0)
        path = self.entries()[f"{name}:00000"].tensor_path
        self.assertRegex(path, r"^00000/(?!\.\./)[^/]+/tensors.tsv$")
        self.assertNotIn("tfevents", path)
        self.assertLen(self.rows(path), 2)

    @parameterized.parameters(0, 1, 2)
    def test_a_failure_leaves_what_was_there(self, successes):
        self.target.embedding("e", np.eye(2), 0, labels=["a", "b"])
        outcomes = [*[mock.DEFAULT] * successes, OSError("The disk is full.")]
        with mock.patch("os.replace", wraps=os.replace, side_effect=outcomes):
            self.assertRaises(OSError, self.target.embedding, "e", np.eye(3), 0, labels=[1, 2, 3])
        (entry,) = self.entries().values()
        self.assertEqual(self.rows(entry.metadata_path), [["a"], ["b"]])
        self.assertLen(self.rows(entry.tensor_path), 2)
        self.assertEmpty(list(self.logdir.rglob("*.part")))

    def test_a_later_writer_adds_to_the_config(self):
        for step, size in ((0, 2), (1, 2), (0, 3)):
            with ss.Writer(self.logdir).run() as run:
                run.embedding("e", np.eye(size), step)
        sizes = {name: len(self.rows(each.tensor_path)) for name, each in self.entries().items()}
        self.assertEqual(sizes, {"e:00000": 3, "e:00001": 2})

    def test_a_refusal_saves_nothing(self):
        with self.assertRaisesRegex(ValueError, "are 1, for 2 vectors"):
            self.target.embedding("e", np.eye(2), 0, labels=["a"])
        self.assertEmpty(list(self.logdir.iterdir()))


class LayoutTest(Logged):
    def test_forms(self):
        band = {"value": "top 1", "lower": "low", "upper": "high"}
        self.target.layout(
            {"A": {"both": ["top 1", "a.b"], "any": ["Multiline", ["a.*"]]}, "B": band}
        )
        layout = self.last("custom_scalars__config__", "layout")
        self.assertEqual(layout["B"], {"B": ["Margin", ["top_1", "low", "high"]]})
        self.assertEqual(layout["A"]["any"], ["Multiline", ["a.*"]])
        pattern = re.compile("|".join(layout["A"]["both"][1]))
        tags = ["top_1", "top_10", "a.b", "axb"]
        self.assertEqual(list(filter(pattern.match, tags)), ["top_1", "a.b"])

    @parameterized.parameters(["loss"], [[]], [["Margin", ["a", "b"]]], [{"value": "a"}])
    def test_refusals(self, chart):
        self.assertRaisesRegex(ValueError, "'title'", self.target.layout, {"A": {"title": chart}})


if __name__ == "__main__":
    absltest.main()
