"""Our tags, bytes, pixels and samples against those of TensorFlow's own v1 functions."""

import io
import tempfile

import hypothesis
import numpy as np
import PIL.Image
import tensorflow as tf
from absl.testing import absltest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import scoped_summary as ss
from tests import support, tf_support
from tests.tf_support import tags_in, v1

ASCII = st.text(st.characters(max_codepoint=127) | st.sampled_from("/ab"), min_size=1, max_size=12)
NAMES = ASCII.filter(lambda name: not name.endswith("/"))
NUMBERS = st.floats(-1e6, 1e6, width=32)
ARGUMENTS = {
    "scalar": st.tuples(NUMBERS),
    "histogram": st.tuples(hnp.arrays(np.float32, (2, 3), elements=NUMBERS)),
    "image": st.tuples(hnp.arrays(np.float32, (2, 2, 2, 3), elements=NUMBERS), st.integers(1, 3)),
    "audio": st.tuples(hnp.arrays(np.float32, (2, 4), elements=NUMBERS), st.just(8000)),
    "tensor": st.tuples(hnp.arrays(np.int32, (2,))),
    "text": st.tuples(st.text()),
}


def run(build):
    with tf.Graph().as_default(), v1.Session() as session:
        return session.run(build())


class ParityTest(tf_support.TestCase):
    @hypothesis.settings(support.SEEDED, max_examples=300)
    @hypothesis.given(
        NAMES, st.none() | NAMES, st.sampled_from(list(ARGUMENTS)), st.booleans(), st.data()
    )
    def test_same_bytes(self, name, family, kind, is_nested, data):
        value, *rest = data.draw(ARGUMENTS[kind])
        options = {} if kind == "text" else {"family": family}

        def declare(function):
            with tf.name_scope("outer" if is_nested else ""):
                return function(name, tf.constant(value), *rest, **options)

        try:
            expected = run(
                lambda: declare(getattr(v1.summary, kind.replace("tensor", "tensor_summary")))
            )
        except ValueError:
            hypothesis.reject()
        self.assertEqual(run(lambda: declare(getattr(ss.ScopedSummary("scope"), kind))), expected)

    @hypothesis.settings(support.SEEDED, max_examples=200)
    @hypothesis.given(st.text() | st.text("/"))
    def test_any_text_builds_or_says_why(self, name):
        def build():
            return ss.ScopedSummary().scalar(name, 1)

        if name.strip("/"):
            self.assertEqual(tags_in(run(build)), [ss.sanitize(name)])
        else:
            self.assertRaisesRegex(ValueError, "empty tag", run, build)

    def op_and_collected(self, kind, *arguments):
        summary = ss.ScopedSummary()
        serialized, collected = run(
            lambda: [getattr(summary, kind)("x", *arguments), summary.collect()]
        )
        with ss.Writer(folder := tempfile.mkdtemp(dir=self.top)) as writer:
            writer.write(collected, 0)
        from_op, written = v1.Summary.FromString(serialized).value, support.values(folder)
        self.assertEqual([value.tag for value in from_op], list(written))
        return zip(from_op, written.values(), strict=True)

    @hypothesis.settings(support.SEEDED, max_examples=150)
    @hypothesis.given(
        st.sampled_from(["float16", "float32", "float64", "uint8"]),
        st.sampled_from([1, 3, 4]),
        st.sampled_from([(0, 1), (-3, 2), (0, 255), (0, 1e-7), (-1e4, -5), (1, 1)]),
        st.sampled_from([0, np.nan, -np.inf]),
        st.integers(0, 99),
    )
    def test_collect_gives_the_pixels_of_the_op(self, dtype, channels, bounds, spot, seed):
        images = np.random.default_rng(seed).uniform(*bounds, (4, 9, 7, channels))
        images[0, 0, 0, 0] = spot
        images = np.nan_to_num(images).clip(0, 255) if dtype == "uint8" else images
        for pair in self.op_and_collected("image", images.astype(dtype)):
            pictures = (
                PIL.Image.open(io.BytesIO(each.image.encoded_image_string)) for each in pair
            )
            np.testing.assert_array_equal(*map(np.asarray, pictures))

    def test_collect_gives_the_wav_of_the_op(self):
        clips = np.random.default_rng(0).uniform(-1, 1, (4, 500, 2)).astype(np.float32)
        clips[0, :2] = [[-1, 1], [0.5 / 32768, -2.5 / 32768]]
        for from_op, written in self.op_and_collected("audio", clips, 8000):
            self.assertEqual(from_op.audio.SerializeToString(), written.audio.SerializeToString())


if __name__ == "__main__":
    absltest.main()
