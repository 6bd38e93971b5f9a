"""What `Run` stores for each kind other than scalars."""

import argparse
import dataclasses
import datetime
import enum
import io
import math
import pathlib
import tracemalloc
import wave

import hypothesis
import numpy as np
import PIL.Image
import PIL.ImageSequence
from absl.testing import absltest, parameterized
from hypothesis import strategies as st
from tensorboard.plugins.hparams import metadata as hparams_metadata
from tensorboard.util import tensor_util

import scoped_summary as ss
from tests import support

RANDOM = np.random.default_rng(0)


def picture(value):
    return PIL.Image.open(io.BytesIO(value.image.encoded_image_string))


class HistogramTest(support.TestCase):
    def histo(self, values, **options):
        return self.logged("histogram", "x", values, 0, **options)["x"].histo

    @parameterized.product(size=[10, 50_003, 2_500_001], bins=[1, 64, 255, 300])
    def test_matches_numpy(self, size, bins):
        values = np.random.default_rng(size).standard_normal(size, np.float32)
        histo, exact = self.histo(values, bins=bins), values.astype(float)
        counts, edges = np.histogram(exact, bins)
        self.assertEqual(list(histo.bucket), counts.tolist())
        np.testing.assert_allclose(histo.bucket_limit, edges[1:], atol=1e-12)
        self.assertEqual((histo.num, histo.min, histo.max), (size, exact.min(), exact.max()))
        np.testing.assert_allclose([histo.sum, histo.sum_squares], [exact.sum(), exact @ exact])

    @hypothesis.settings(support.SEEDED, max_examples=200)
    @hypothesis.given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
    @hypothesis.example([1e25])
    @hypothesis.example([0, 5e-324])
    @hypothesis.example([1, 1 + 2**-52])
    @hypothesis.example([-1.7e308, 0, 1.7e308])
    def test_any_range(self, values):
        histo = self.histo(values)
        self.assertEqual(
            (sum(histo.bucket), histo.min, histo.max), (len(values), min(values), max(values))
        )
        self.assertEqual(list(histo.bucket_limit), sorted(set(histo.bucket_limit)))
        self.assertEqual(histo.bucket_limit[-1], max(values))
        self.assertGreater(histo.bucket[-1], 0)

    @parameterized.parameters(
        ([], 0, 0),
        ([True, False], 2, 1),
        (np.full(1000, 127, np.int8), 1000, 127_000),
        (np.full(10, 60_000, np.float16), 10, 600_000),
        (np.arange(12).reshape(3, 4).T[::2], 6, 30),
    )
    def test_count_and_sum(self, values, count, total):
        histo = self.histo(values)
        self.assertEqual((histo.num, histo.sum), (count, total))

    @parameterized.parameters(([1, 2, math.nan, -math.inf], 2), ([math.nan], 0))
    def test_non_finite_values_are_left_out_with_one_warning(self, values, count):
        with self.assertWarnsOnce("'x'.*left out"), ss.Writer(self.logdir).run() as run:
            run.histogram("x", values, 0)
            run.histogram("x", values, 1)
        self.assertEqual(support.values(self.logdir)["x"].histo.num, count)

    def test_needs_no_copy_of_its_input(self):
        values = RANDOM.random((4000, 4000), np.float32).T[1:]
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        self.assertEqual(self.histo(values).num, values.size)
        self.assertLess(tracemalloc.get_traced_memory()[1], values.nbytes / 10)


class ImageTest(support.TestCase):
    @parameterized.parameters(
        (np.uint8([100, 0]), None, [100, 0]),
        ([100, 7], None, [100, 7]),
        ([0.0, 0.2, 0.4], None, [0, 51, 102]),
        ([0.0, 50.0, 128.0, 255.0], None, [0, 50, 128, 255]),
        ([-1.0, 0.2, 1.0], None, [0, 153, 255]),
        ([-300, 0, 210], None, [0, 150, 255]),
        ([-1.7e308, 1.7e308], None, [0, 255]),
        ([7.0, 7.0], None, [255, 255]),
        ([0.2, math.inf, -math.inf], None, [51, 255, 0]),
        ([True, False], None, [255, 0]),
        ([-5.0, 0.2, 5.0], (-1, 1), [0, 153, 255]),
        (np.uint8([20, 200]), (0, 100), [51, 255]),
    )
    def test_pixels(self, row, value_range, expected):
        found = self.logged("image", "x", np.array([row]), 0, value_range=value_range)
        self.assertEqual(np.asarray(picture(found["x/image/0"])).tolist(), [expected])

    @parameterized.parameters(
        ((5, 6), False, 1, "L"),
        ((5, 6, 1), False, 1, "L"),
        ((5, 6, 4), False, 1, "RGBA"),
        ((2, 5, 6), False, 2, "L"),
        ((7, 5, 6, 3), False, 7, "RGB"),
        ((3, 5, 6), True, 1, "RGB"),
        ((2, 3, 5, 6), True, 2, "RGB"),
    )
    def test_shapes(self, shape, channels_first, count, mode):
        images = RANDOM.integers(0, 256, shape, np.uint8)
        found = self.logged("image", "x", images, 0, channels_first=channels_first)
        self.assertEqual(list(found), [f"x/image/{index}" for index in range(count)])
        self.assertEqual(
            {(picture(v).size, picture(v).mode) for v in found.values()}, {((6, 5), mode)}
        )
        expected = np.moveaxis(images, -3, -1) if channels_first else images
        self.assertEqual(b"".join(picture(v).tobytes() for v in found.values()), expected.tobytes())

    def test_a_list_mixes_sizes_and_pillow_images(self):
        red = PIL.Image.new("RGB", (3, 2), "red")
        found = self.logged(
            "image", "x", [red.convert("P"), np.ones((4, 5)), red], 0, max_outputs=2
        )
        self.assertEqual([picture(value).size for value in found.values()], [(3, 2), (5, 4)])
        self.assertEqual(picture(found["x/image/0"]).getpixel((0, 0)), (255, 0, 0))

    @parameterized.parameters((np.ones((3, 8, 8)), "three grey"), ([[math.nan, 1]], "NaN"))
    def test_doubts_are_voiced(self, images, pattern):
        with self.assertWarnsOnce(pattern):
            self.logged("image", "x", images, 0)

    @parameterized.parameters("PNG", "JPEG")
    def test_a_files_bytes_are_written_as_they_are(self, file_format):
        PIL.Image.new("RGB", (3, 2)).save(buffer := io.BytesIO(), file_format)
        for images in (buffer.getvalue(), [buffer.getvalue()]):
            image = self.logged("image", "x", images, 0)["x/image/0"].image
            self.assertEqual((image.encoded_image_string, image.width), (buffer.getvalue(), 3))
        self.assertRaisesRegex(ValueError, "not a PNG", self.logged, "image", "x", b"oops", 0)

    def test_figure(self):
        pyplot = support.require("matplotlib.pyplot")
        pyplot.switch_backend("agg")
        for close in (False, True):
            figure = pyplot.figure(figsize=(2, 1), dpi=50)
            self.assertEqual(
                picture(self.logged("figure", "x", figure, 0, close=close)["x/image"]).size,
                (100, 50),
            )
            self.assertEqual(pyplot.fignum_exists(figure.number), not close)


class VideoTest(support.TestCase):
    def frames(self, video, **options):
        gif = picture(self.logged("video", "x", video, 0, **options)["x/gif"])
        self.assertEqual(gif.format, "GIF")
        return gif, np.array([each.convert("RGB") for each in PIL.ImageSequence.Iterator(gif)])

    def test_four_grey_frames_share_one_scale(self):
        gif, frames = self.frames(np.arange(4.0)[:, None, None] * np.ones((5, 6)), fps=5)
        self.assertEqual(frames[:, 0, 0, 0].tolist(), [0, 85, 170, 255])
        self.assertEqual((gif.info["duration"], gif.info["loop"]), (200, 0))

    @parameterized.parameters(30, 40)
    def test_a_second_lasts_a_second(self, fps):
        gif, _ = self.frames(np.arange(fps)[:, None, None] * np.ones((2, 2)), fps=fps)
        self.assertEqual(sum(f.info["duration"] for f in PIL.ImageSequence.Iterator(gif)), 1000)

    def test_a_batch_is_tiled(self):
        clips = RANDOM.integers(0, 256, (3, 2, 3, 4, 5), np.uint8)
        _, frames = self.frames(clips, channels_first=True, max_outputs=2)
        np.testing.assert_array_equal(frames, np.concatenate(np.moveaxis(clips[:2], 2, -1), axis=2))

    def test_transparency_shows_white(self):
        _, frames = self.frames(np.zeros((1, 2, 2, 4), np.uint8))
        self.assertEqual(frames.min(), 255)


class AudioTest(support.TestCase):
    def clips(self, samples):
        for value in self.logged("audio", "x", samples, 0, sample_rate=8000).values():
            with wave.open(io.BytesIO(value.audio.encoded_audio_string)) as file:
                self.assertEqual(file.getframerate(), 8000)
                yield np.frombuffer(file.readframes(-1), "<i2").reshape(-1, file.getnchannels())

    @parameterized.parameters(((9,), 1, 1), ((9, 2), 1, 2), ((3, 9), 3, 1), ((3, 9, 2), 3, 2))
    def test_shapes_and_int16(self, shape, count, channels):
        samples = RANDOM.integers(-32768, 32768, shape, np.int16)
        np.testing.assert_array_equal(
            list(self.clips(samples)), samples.reshape(count, 9, channels)
        )

    def test_floats_are_clipped_not_wrapped(self):
        with self.assertWarnsOnce("clipped"):
            (clip,) = self.clips([0.5, 1, -1, 3, math.nan])
        self.assertEqual(clip.ravel().tolist(), [16384, 32767, -32768, 32767, 0])


class TextAndTensorTest(support.TestCase):
    def stored(self, kind, value, **options):
        return tensor_util.make_ndarray(self.logged(kind, "x", value, 0, **options)["x"].tensor)

    @parameterized.parameters(
        ("é\0", "é\0".encode()),
        (b"bytes", b"bytes"),
        ([["a", 1], [None, np.float32(0.1)]], [[b"a", b"1"], [b"None", b"0.1"]]),
        (np.array(["a", "b"]), [b"a", b"b"]),
    )
    def test_text(self, text, expected):
        self.assertEqual(self.stored("text", text).tolist(), expected)

    def test_verbatim_text_survives_tensorboards_markdown(self):
        from tensorboard import plugin_util

        stored = self.stored("text", "__init__\n```\n<b>", verbatim=True).item()
        self.assertEqual(
            plugin_util.markdown_to_safe_html(stored),
            "<pre><code>__init__\n```\n&lt;b&gt;\n</code></pre>",
        )

    @parameterized.parameters("bool", "int8", "uint64", "float16", ">f8", "complex64")
    def test_tensor(self, dtype):
        array = np.arange(6).astype(dtype).reshape(2, 3).T
        stored = self.stored("tensor", array)
        self.assertEqual((stored.dtype.name, stored.tolist()), (array.dtype.name, array.tolist()))

    def test_a_value_is_read_before_the_call_returns(self):
        array = np.ones(3)
        with ss.Writer(self.logdir).run() as run:
            run.tensor("x", array, 0)
            array[:] = 0
        self.assertEqual(tensor_util.make_ndarray(support.values(self.logdir)["x"].tensor).sum(), 3)


class SizeTest(support.TestCase):
    @parameterized.parameters("text", "tensor")
    def test_the_limit_counts_bytes(self, method):
        self.assertRaisesRegex(ValueError, "256 MiB", self.logged, method, "x", "损" * 10**8, 0)


class HParamsTest(support.TestCase):
    def test_types(self):
        given = {
            "net": {"width": np.int32(8), "widths": [8, 4]},
            "on": np.True_,
            "seed": 2**60 + 1,
            "limit": math.inf,
            "kind": enum.Enum("Kind", "WIDE").WIDE,
            "path": pathlib.PurePosixPath("a/b"),
            "none": None,
        }
        (value,) = self.logged("hparams", given).values()
        info = hparams_metadata.parse_session_start_info_plugin_data(
            value.metadata.plugin_data.content
        )
        self.assertEqual(
            {name: getattr(item, item.WhichOneof("kind")) for name, item in info.hparams.items()},
            {
                "net/width": 8,
                "net/widths": "[8, 4]",
                "on": True,
                "seed": str(2**60 + 1),
                "limit": "inf",
                "kind": "WIDE",
                "path": "a/b",
                "none": "None",
            },
        )

    def test_namespaces_dataclasses_and_odd_values(self):
        net = dataclasses.make_dataclass("Net", ["width", "layer"])(8, PIL.Image.Image)
        given = argparse.Namespace(net=net, day=datetime.date(2020, 1, 2), tags={"b", "a"})
        given.act, given.other = math.tanh, type("Other", (), {"__module__": "m"})()
        with ss.Writer(self.logdir).run() as run:
            run.hparams(given)
        self.assertEqual(
            ss.read(self.logdir).hparams("."),
            {
                "net/width": 8,
                "net/layer": "Image",
                "day": "2020-01-02",
                "tags": "{'a', 'b'}",
                "act": "tanh",
                "other": "<m.Other object>",
            },
        )

    def test_a_second_set_is_not_dropped_silently(self):
        run = self.open_writer().run()
        run.hparams({"width": 8})
        run.hparams({"width": 8})
        self.assertRaisesRegex(ValueError, "one call", run.hparams, {"depth": 2})
        self.assertRaisesRegex(TypeError, "'f'", run.split("a").hparams, {"f": object()})


class RefusalTest(support.TestCase):
    @parameterized.parameters(
        ("histogram", [1j], {}, TypeError, "real"),
        ("histogram", [[1], [2, 3]], {}, ValueError, "shapes"),
        ("histogram", [1], {"bins": 0}, ValueError, "bins"),
        ("image", np.ones((8, 3, 32, 32)), {}, ValueError, "32 channels. Pass channels_first"),
        ("image", np.ones(3), {}, ValueError, "shape"),
        ("image", np.ones((0, 3)), {}, ValueError, "no pixels"),
        ("image", np.ones((2, 2)), {"value_range": (1, 1)}, ValueError, "value_range"),
        ("image", np.ones((2, 2)), {"max_outputs": 0}, ValueError, "max_outputs"),
        ("image", np.broadcast_to(np.uint8(0), (20_000, 20_000)), {}, ValueError, "256 MiB"),
        ("video", np.ones((2, 2)), {}, ValueError, "shape"),
        ("video", np.ones((2, 2, 2)), {"fps": 0}, ValueError, "fps"),
        ("figure", "figure", {}, TypeError, "matplotlib"),
        ("audio", [1, 2], {"sample_rate": 8000}, TypeError, "int16"),
        ("audio", np.zeros((2, 2, 9)), {"sample_rate": 8000}, ValueError, "shape"),
        ("audio", [0.0], {"sample_rate": 0.1}, ValueError, "sample_rate"),
        ("text", b"\xff", {}, ValueError, "UTF-8"),
        ("text", "\udc80", {}, ValueError, "Unicode"),
        ("text", 3, {}, TypeError, "string"),
        ("text", [["a"], ["b", "c"]], {}, ValueError, "table"),
        ("text", "x", {"description": 3}, TypeError, "description"),
        ("tensor", {}, {}, TypeError, "numbers"),
        ("tensor", [1, "a"], {}, TypeError, "numbers"),
        ("video", np.zeros((700, 2, 2)), {"fps": 1}, ValueError, "stands still"),
        ("tensor", np.broadcast_to(0.0, 2**40), {}, ValueError, "256 MiB"),
    )
    def test_names_the_tag_and_the_cause(self, kind, value, options, error, pattern):
        with ss.Writer(self.logdir).run() as run:
            with self.assertRaisesRegex(error, pattern) as caught:
                getattr(run, kind)("the tag", value, 0, **options)
            run.scalar("the tag", 1, 0)
        self.assertIn("'the tag'", str(caught.exception))
        self.assertCountEqual(support.values(self.logdir), ["the_tag"])


if __name__ == "__main__":
    absltest.main()
