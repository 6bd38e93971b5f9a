import struct
import tracemalloc
import warnings

import hypothesis
import numpy as np
from absl.testing import absltest, parameterized
from hypothesis import strategies as st
from tensorboard.compat.proto import event_pb2
from tensorboard.summary.writer import record_writer

import scoped_summary as ss
from tests import support
from tests.support import framed


def record(step):
    summary = {"value": [{"tag": "loss", "simple_value": step / 2}]}
    return framed(event_pb2.Event(wall_time=1, step=step, summary=summary).SerializeToString())


RECORDS = [record(step) for step in range(1, 101)]
SIZE, WHOLE = len(RECORDS[0]), b"".join(RECORDS)


class DamageTest(support.TestCase):
    def read(self, *files, **options):
        self.logdir.mkdir(exist_ok=True)
        for number, data in enumerate(files):
            (self.logdir / f"events.out.tfevents.{number}").write_bytes(data)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            logs = ss.read(self.logdir, raw=True, **options)
        self.assertEqual(bool(caught), bool(logs.problems))
        if "loss" not in logs.tags("."):
            return [], [problem[1:] for problem in logs.problems]
        series = logs.scalars(".", "loss")
        np.testing.assert_array_equal(series.values, series.steps / 2)
        return series.steps.tolist(), [problem[1:] for problem in logs.problems]

    @parameterized.product(index=[0, 50, 99], tags=[None, "loss"])
    def test_any_flipped_bit_costs_one_record(self, index, tags):
        for place in range(SIZE):
            data = bytearray(WHOLE)
            data[index * SIZE + place] ^= 1 << place % 8
            steps, problems = self.read(data, tags=tags)
            self.assertEqual(steps, [step for step in range(1, 101) if step != index + 1])
            self.assertEqual(problems, [(index * SIZE, SIZE)])

    def test_a_torn_end_is_damage_only_once_another_file_follows(self):
        for size in range(3 * SIZE):
            self.assertEqual(self.read(WHOLE[:size]), (list(range(1, size // SIZE + 1)), []))
        self.assertEqual(self.read(WHOLE[: SIZE + 20], RECORDS[5]), ([1, 6], [(SIZE, 20)]))

    def test_records_after_a_torn_one_are_found(self):
        self.assertEqual(self.read(RECORDS[0][:20] + RECORDS[1] + RECORDS[2]), ([2, 3], [(0, 20)]))

    def test_a_sound_record_that_is_no_event(self):
        self.assertEqual(self.read(framed(b"\xff") + framed(b"") + RECORDS[0]), ([1], [(0, 17)]))

    @parameterized.parameters(*((2**20 + shift,) for shift in range(-14, 3)), (5 * 2**20,))
    def test_long_damage_and_large_records_across_blocks(self, size):
        noise = np.random.default_rng(0).bytes(size // 2) + bytes(size - size // 2)
        large = framed(event_pb2.Event(graph_def=bytes(size - 20)).SerializeToString())
        steps, problems = self.read(noise + RECORDS[0] + large + RECORDS[1])
        self.assertEqual((steps, problems), ([1, 2], [(0, size)]))

    def test_a_header_whose_checksum_starts_with_a_zero(self):
        payloads = (
            event_pb2.Event(graph_def=bytes(size)).SerializeToString() for size in range(900)
        )
        odd = [each for each in map(framed, payloads) if each[8] == 0]
        self.assertNotEmpty(odd)
        self.assertEqual(self.read(b"junk" + b"".join(odd) + RECORDS[0]), ([1], [(0, 4)]))

    @parameterized.parameters(
        {"dtype": "DT_DOUBLE", "tensor_shape": {"dim": [{"size": 2**28}]}, "double_val": [1, 2]},
        {"dtype": "DT_DOUBLE", "tensor_shape": {"dim": [{"size": 2**33}]}},
        {"dtype": "DT_STRING", "tensor_shape": {"dim": [{"size": 2**33}, {"size": 0}]}},
        {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 3}]}, "tensor_content": bytes(8)},
        {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": -1}]}, "float_val": [1]},
    )
    def test_a_shape_is_not_trusted(self, **tensor):
        for plugin in ("", "scalars", "text", "histograms", "images", "audio"):
            metadata = {"plugin_data": {"plugin_name": plugin}}
            summary = {"value": [{"tag": "x", "tensor": tensor, "metadata": metadata}]}
            bad = framed(event_pb2.Event(summary=summary).SerializeToString())
            self.assertEqual(self.read(bad + RECORDS[0]), ([1], [(0, len(bad))]))

    def test_one_bad_value_costs_one_point(self):
        def histogram(step, limits):
            value = {"tag": "h", "histo": {"bucket": [1, 1, 1], "bucket_limit": limits, "num": 3}}
            return framed(
                event_pb2.Event(step=step, summary={"value": [value]}).SerializeToString()
            )

        self.read(histogram(0, [1, 2, 3]) + histogram(1, []) + histogram(2, [1, 2, 3]))
        with self.assertWarnsOnce("damaged"):
            self.assertEqual([p.step for p in ss.read(self.logdir).histograms(".", "h")], [0, 2])

    def test_a_long_file(self):
        data = b"".join(RECORDS * 600)
        self.assertEqual(self.read(data), (list(range(1, 101)) * 600, []))

    @parameterized.parameters(30 << 20, 2**31, 2**62)
    def test_a_length_is_not_trusted(self, length):
        header = struct.pack("<Q", length)
        data = (
            header
            + struct.pack("<I", record_writer.masked_crc32c(header))
            + b"x" * (32 << 20)
            + WHOLE
        )
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        self.assertEqual(self.read(data), (list(range(1, 101)), [(0, 12 + (32 << 20))]))
        self.assertLess(tracemalloc.get_traced_memory()[1], 15 << 20)

    @hypothesis.settings(support.SEEDED, max_examples=400)
    @hypothesis.given(
        st.lists(
            st.tuples(st.integers(0, len(WHOLE)), st.integers(0, 60), st.binary(max_size=60)),
            max_size=4,
        ),
        st.integers(0, len(WHOLE)) | st.none(),
    )
    def test_any_edit_yields_exactly_the_intact_points(self, edits, end):
        data = bytearray(WHOLE)
        for start, removed, inserted in edits:
            data[start : start + removed] = inserted
        data = bytes(data[:end])
        intact = [step for step, each in enumerate(RECORDS, start=1) if each in data]
        self.assertEqual(self.read(data)[0], intact)


if __name__ == "__main__":
    absltest.main()
