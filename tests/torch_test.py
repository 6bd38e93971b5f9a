"""The stand-in, against PyTorch's own writer as TensorBoard's loader sees them."""

import copy
import enum
import inspect
import io
import json
import os
import pickle
import re
import warnings

import numpy as np
import PIL.Image
from absl.testing import absltest, parameterized
from tensorboard.backend.event_processing import event_file_loader
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData
from tensorboard.util import tensor_util

import scoped_summary as ss
from scoped_summary.torch import SummaryWriter
from tests import support

RANDOM = np.random.default_rng(0)
PICTURES, NUMBERS = RANDOM.random((11, 3, 4, 5), np.float32), RANDOM.normal(size=1000)
POINTS, SCORES = RANDOM.random((2, 4, 3), np.float32), RANDOM.random(200, np.float32)
CALLS = {
    "scalars": lambda writer, torch: (
        writer.add_scalar("/Loss (train) ", 0.5),
        *(writer.add_scalar("a", torch.ones(1, requires_grad=True) * n, n + 0.5) for n in range(3)),
        writer.add_scalar("a", np.int8(3), torch.tensor(7), walltime=12.5),
        writer.add_scalar("new", 0.1, 1, new_style=True),
        writer.add_scalar("wide", 0.1, 1, new_style=True, double_precision=True),
        writer.add_scalars("loss/both", {"train": 1.0, "valid set": torch.tensor(2)}, 3, 12.5),
    ),
    "after_close": lambda writer, torch: (
        writer.add_scalars("m", {"a": 1}, 0),
        writer.add_scalar("a", 1, 0),
        writer.close(),
        writer.add_scalar("a", 2, 1),
        writer.add_scalars("m", {"a": 2}, 1),
    ),
    "another_folder": lambda writer, torch: (
        writer.add_scalar("a", 1, 0),
        writer.close(),
        setattr(writer, "log_dir", f"{writer.log_dir}/next"),
        writer.add_scalar("a", 2, 1),
        writer.add_scalars("m", {"a": 2}, 1),
    ),
    "histograms": lambda writer, torch: (
        writer.add_histogram("default", torch.tensor(NUMBERS), 1),
        writer.add_histogram("constant", np.zeros(5), 1),
        writer.add_histogram("auto", NUMBERS, 1, bins="auto"),
        writer.add_histogram("fewer", NUMBERS, 1, bins=100, max_bins=20),
        writer.add_histogram("edges", NUMBERS, 1, bins=[-9, -5, 0, 1, 9]),
        writer.add_histogram_raw("raw", 0, 2, 3, 4, 6, [1, 2], [1, 2], 1),
        writer.add_histogram_raw("views", 0, 1, 3, 2, 2, {1: 3}.keys(), {1: 3}.values(), 1),
        writer.add_histogram("roomy", NUMBERS, 1, bins=10, max_bins=1e3),
    ),
    "images": lambda writer, torch: (
        writer.add_image("one", torch.tensor(PICTURES[0]), 1),
        writer.add_image("grey", PICTURES[0, 0], 1, dataformats="HW"),
        writer.add_image("turned", (PICTURES[0] * 99).astype(np.uint8), 1, dataformats="CWH"),
        writer.add_image("beyond", PICTURES[0] * 4 - 2, 1),
        writer.add_images("many", PICTURES, 1),
        writer.add_images("few", PICTURES[:3, :1], 1),
        writer.add_image_with_boxes(
            "boxes", np.zeros((3, 20, 30)), np.array([[2, 3, 9, 12, 0.5]]), 1
        ),
    ),
    "sound_and_text": lambda writer, torch: (
        writer.add_audio("tone", torch.tensor(SCORES[None]) - 0.5, 1, sample_rate=8000),
        writer.add_text("note", "Some *téxt*.", 1),
        writer.add_text(enum.Enum("Tag", {"A": "a"}, type=str).A, "", 1),
    ),
    "dashboards": lambda writer, torch: (
        writer.add_pr_curve("pr", SCORES[::-1] > 0.6, SCORES, 1),
        writer.add_pr_curve("weighed", SCORES[::-1] > 0.6, SCORES, 1, 500, weights=SCORES),
        writer.add_pr_curve_raw("raw", *SCORES[:30].reshape(6, 5), 1, num_thresholds=5),
        writer.add_mesh("cloud", torch.tensor(POINTS), global_step=1),
        writer.add_mesh(
            "solid",
            torch.tensor(POINTS),
            torch.full([2, 4, 3], 200),
            torch.tensor([[[0, 1, 2]]] * 2),
            {"camera": {"fov": 75}},
        ),
        writer.add_custom_scalars(
            {"A": {"l": ["multiline", ["a.*", "b"]], "m": ["Margin", ["a b", "c", "d"]]}}
        ),
        writer.add_custom_scalars_multilinechart(["a", "b"]),
        writer.add_custom_scalars_marginchart(["a", "b", "c"], title="band"),
    ),
    "hparams": lambda writer, torch: (
        writer.add_hparams(
            {"rate": 0.1, "name": "adam", "width": torch.tensor([8]), "none": None},
            {"hparam/loss": 0.5},
            {"name": ["adam", "sgd"]},
            run_name="first",
            global_step=4,
        ),
        writer.add_hparams({"rate": 1}, {"loss": 2}, run_name="."),
        writer.add_hparams({"rate": 2}, {"loss": 3}, run_name="./second/"),
    ),
}


def loaded(logdir):
    """Returns what TensorBoard's loader finds: steps, plugins and contents by run and tag."""
    found = {}
    # PyTorch's names end in a count of its writers, in which 10 would sort before 9.
    for path in sorted(logdir.rglob("*tfevents*"), key=lambda x: (x.stem, len(x.name), x.name)):
        for event in event_file_loader.EventFileLoader(str(path)).Load():
            when = event.wall_time if event.wall_time < 100 else "now"
            for value in event.summary.value:
                point = event.step, when, value.metadata.plugin_data.plugin_name, content(value)
                found.setdefault((str(path.parent.relative_to(logdir)), value.tag), []).append(
                    point
                )
    return found


def content(value):
    plugin, array = value.metadata.plugin_data, tensor_util.make_ndarray(value.tensor)
    if plugin.plugin_name == "images":
        return np.asarray(PIL.Image.open(io.BytesIO(array[2]))).tolist()
    if plugin.plugin_name == "audio":  # Full scale is 32768 here, and 32767 there.
        return array.flat[0][:44], np.frombuffer(array.flat[0][44:], np.int16) / 32768
    if plugin.plugin_name == "hparams":
        data = HParamsPluginData.FromString(plugin.content)
        return dict(data.session_start_info.hparams), data.experiment, data.session_end_info.status
    if plugin.plugin_name == "mesh":
        data = MeshPluginData.FromString(plugin.content)
        return data.name, list(data.shape), json.loads(data.json_config), array.tolist()
    return array if plugin.plugin_name in ("pr_curves", "histograms") else array.tolist()


class DifferentialTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.torch = support.require("torch")
        self.theirs = support.require("torch.utils.tensorboard").SummaryWriter

    def both(self, calls):
        folders = self.top / "ours", self.top / "theirs"
        for cls, folder in zip((SummaryWriter, self.theirs), folders, strict=True):
            with warnings.catch_warnings(), cls(str(folder)) as writer:
                warnings.simplefilter("ignore")
                calls(writer, self.torch)
        return folders

    def assertAlike(self, ours, theirs, where):
        if isinstance(ours, np.ndarray):
            np.testing.assert_allclose(ours, theirs, 1e-5, 1e-4, err_msg=str(where))
        elif isinstance(ours, tuple):
            for pair in zip(ours, theirs, strict=True):
                self.assertAlike(*pair, where)
        else:
            self.assertEqual(ours, theirs, where)

    def test_signatures(self):
        def parameters(function):
            return [(n, p.default) for n, p in inspect.signature(function).parameters.items()]

        for name, function in inspect.getmembers(self.theirs, inspect.isfunction):
            if name == "__init__" or not name.startswith("_"):
                self.assertEqual(parameters(getattr(SummaryWriter, name)), parameters(function))

    @parameterized.parameters(*CALLS)
    def test_the_loader_finds_the_same(self, name):
        ours, theirs = map(loaded, self.both(CALLS[name]))
        self.assertCountEqual(ours, theirs)
        self.assertNotEmpty(ours)
        for key, points in theirs.items():
            self.assertAlike(tuple(ours[key]), tuple(points), key)

    def test_tensors_and_figures(self):
        from matplotlib.figure import Figure

        def calls(writer, torch):
            (figure := Figure(figsize=(2, 1))).subplots().plot([1, 3, 2])
            writer.add_figure("chart", [figure, figure], 1)
            writer.add_tensor("tensor", torch.arange(6).reshape(2, 3), 1)

        ours, theirs = map(ss.read, self.both(calls))
        charts = (each.images(".", "chart")[0].value.to_array() for each in (ours, theirs))
        np.testing.assert_array_equal(*charts)
        np.testing.assert_array_equal(*(x.tensors(".", "tensor")[0].value for x in (ours, theirs)))

    def test_embeddings(self):
        def calls(writer, torch):
            labels, images = [["a", 1], ["b", 2]] * 2, torch.tensor(PICTURES[:4, :, :, :4])
            writer.add_embedding(torch.tensor(POINTS[0]), labels, images, 3, "a/b", ["x", "y"])

        ours, theirs = (folder / "00003/a%2fb" for folder in self.both(calls))
        self.assertEqual(*((each / "metadata.tsv").read_text() for each in (ours, theirs)))
        np.testing.assert_allclose(*(np.loadtxt(x / "tensors.tsv") for x in (ours, theirs)), 1e-7)
        np.testing.assert_array_equal(*(PIL.Image.open(x / "sprite.png") for x in (ours, theirs)))

    def test_a_figure_ignores_the_settings_for_saved_files(self):
        matplotlib = support.require("matplotlib")

        def calls(writer, torch):
            figure = support.require("matplotlib.figure").Figure((1, 1), facecolor="black")
            figure.add_subplot().plot([1, 2])
            with matplotlib.rc_context({"savefig.transparent": True, "savefig.facecolor": "red"}):
                writer.add_figure("chart", figure, 1)

        charts = (ss.read(each).images(".", "chart")[0].value for each in self.both(calls))
        np.testing.assert_array_equal(*(each.to_array() for each in charts))

    def test_labels_of_other_types(self):
        def calls(writer, torch):
            for step, labels in enumerate(["abcd", np.float32([0.1, 0.2, 1, 2]), np.arange(4)]):
                writer.add_embedding(POINTS[0], labels, global_step=step)

        ours, theirs = (
            [path.read_text() for path in sorted(each.rglob("metadata.tsv"))]
            for each in self.both(calls)
        )
        self.assertLen(ours, 3)
        self.assertEqual(ours, theirs)

    def test_an_embedding_s_step_may_be_text_or_a_fraction(self):
        def calls(writer, torch):
            for step in (None, "1", 1.25, 1.5, 2, "final", "end"):
                writer.add_embedding(POINTS[0], global_step=step)

        folders = self.both(calls)
        ours, theirs = (
            re.findall("tensor_(?:name|path): .*", (each / "projector_config.pbtxt").read_text())
            for each in folders
        )
        self.assertLen(ours, 14)
        self.assertEqual(ours, theirs)
        logs = ss.read(folders[0])
        self.assertIn("default:final", logs.tags("."))
        self.assertEqual(logs.hidden(".", "default"), 0)

    def test_graphs(self):
        folders = self.both(lambda w, torch: w.add_graph(torch.nn.Linear(2, 1), torch.ones(2)))
        ours, theirs = (
            [event.WhichOneof("what") for event in support.events(each)] for each in folders
        )
        self.assertEqual(ours, theirs)
        self.assertIn(b"Linear", support.events(folders[0])[1].graph_def)


class SummaryWriterTest(support.TestCase):
    def test_purge_step_and_suffix(self):
        for purge_step, steps in ((None, range(5)), (2, [2])):
            with SummaryWriter(self.logdir, purge_step=purge_step, filename_suffix=".x") as writer:
                for step in steps:
                    writer.add_scalar("loss", step, step)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars(".", "loss").steps.tolist(), [0, 1, 2])
        self.assertEqual(logs.hidden(".", "loss"), 0)
        self.assertEqual([path.suffix for path in support.event_files(self.logdir)], [".x"] * 2)

    def test_the_default_folder(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.top)
        with SummaryWriter(comment="-try") as writer:
            self.assertRegex(writer.get_logdir(), r"^runs/\w+_\d\d-\d\d-\d\d_.*-try$")
            self.assertTrue(os.path.isdir(writer.log_dir))

    def test_two_kinds_under_one_tag_both_survive(self):
        with self.assertWarnsOnce("'w/histogram'"), SummaryWriter(self.logdir) as writer:
            for step in range(2):
                writer.add_scalar("w", 1, step)
                writer.add_histogram("w", [1, np.float32(2)], step)
        self.assertEqual(
            ss.read(self.logdir).tags("."), {"w": "scalar", "w/histogram": "histogram"}
        )

    def test_an_embedding_s_step_stays_text_in_its_path(self):
        with SummaryWriter(self.logdir) as writer:
            writer.add_embedding(POINTS[0], global_step="../../up")
        self.assertEqual(
            list(self.top.rglob("*.tsv")), [self.logdir / "..%2f..%2fup/default/tensors.tsv"]
        )

    def test_a_repeated_heading_and_large_images_are_kept(self):
        images = np.zeros((4, 1, 2, 5000), np.uint8)
        with self.assertWarnsOnce("shrunk 2-fold"), SummaryWriter(self.logdir) as writer:
            writer.add_embedding(POINTS[0], [("a", "b")] * 4, images, metadata_header=["x", "x"])
        folder = self.logdir / "00000/default"
        self.assertEqual((folder / "metadata.tsv").read_text(), "x\tx_1\n" + "a\tb\n" * 4)
        with PIL.Image.open(folder / "sprite.png") as sprite:
            self.assertEqual(sprite.width, 5000)

    def test_a_subclass_keeps_its_own_names(self):
        class Subclass(SummaryWriter):
            _open = _attach = _writer = None

            def __init__(self, folder):
                self.run = "first"
                super().__init__(folder, purge_step=0)

            def add_image(self, tag, picture, step=None, walltime=None, **options):
                super().add_image(f"{self.run}/{len(picture)}", picture, step, walltime, **options)

        with Subclass(self.logdir) as writer:
            writer.add_scalar("loss", 1)
            writer.add_scalars("loss", {"a": 1})
            writer.add_figure("chart", support.require("matplotlib.figure").Figure((1, 1)))
        self.assertEqual(ss.read(self.logdir).tags("."), {"loss": "scalar", "first/3": "image"})

    def test_a_copy_whose_file_writers_are_unset_opens_its_own(self):
        class Subclass(SummaryWriter):
            def __getstate__(self):
                return vars(self) | {"file_writer": None, "all_writers": None}

        with Subclass(self.logdir) as writer:
            writer.add_scalar("loss", 0, 0)
            with copy.deepcopy(writer) as second:
                second.flush()
                second.add_scalar("loss", 1, 1)
        self.assertEqual(support.steps(self.logdir), [0, 1])

    def test_a_layout_takes_a_dicts_keys(self):
        with SummaryWriter(self.logdir) as writer:
            writer.add_custom_scalars({"all": {"losses": ["Multiline", {"a": 1, "b": 2}.keys()]}})
        (point,) = ss.read(self.logdir).points(".", "custom_scalars__config__", "layout")
        self.assertEqual(point.value, {"all": {"losses": ["Multiline", ["a", "b"]]}})

    def test_a_video_needs_no_moviepy(self):
        with SummaryWriter(self.logdir) as writer:
            writer.add_video("clip", PICTURES[:10].reshape(5, 2, 3, 4, 5))
        (point,) = ss.read(self.logdir).images(".", "clip")
        self.assertEqual((point.value.height, point.value.width), (2 * 4, 4 * 5))

    def test_a_pickled_copy_and_the_run_log_to_the_same_curve(self):
        with SummaryWriter(self.logdir) as writer:
            writer.add_scalar("top 1", 0, 0)
            writer.run.scalar("top 1", 1, 1)
            with pickle.loads(pickle.dumps(writer)) as second:
                second.add_scalar("top 1", 2, 2)
        self.assertEqual(support.steps(self.logdir, "top 1"), [0, 1, 2])

    def test_a_file_writer_loads_the_state_that_checkpoints_hold(self):
        with SummaryWriter(self.logdir) as writer:
            loaded = object.__new__(type(writer.file_writer))
            loaded.__setstate__({"_run": writer.run})
            writer.file_writer = loaded
            for step in range(2):
                writer.add_scalar("loss", 1, step)
        self.assertEqual(support.steps(self.logdir), [0, 1])

    def test_a_bad_max_bins_is_explained(self):
        with SummaryWriter(self.logdir) as writer:
            for bad in ("many", float("nan")):
                with self.assertRaisesRegex(TypeError, "max_bins must be an integer"):
                    writer.add_histogram("w", NUMBERS, max_bins=bad)

    def test_a_bad_number_is_explained_whether_or_not_the_tag_is_new(self):
        with SummaryWriter(self.logdir) as writer:
            for _ in range(2):
                self.assertRaisesRegex(ValueError, "scalar 'a'", writer.add_scalar, "a", [1, 2])
                writer.add_scalar("a", 1)


if __name__ == "__main__":
    absltest.main()
