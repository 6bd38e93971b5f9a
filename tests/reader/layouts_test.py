"""The fast way of reading, and `refresh`, against plain protobuf parsing."""

import pathlib
import struct
import tempfile
import warnings

import hypothesis
import numpy as np
from absl.testing import absltest
from hypothesis import strategies as st
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.util import tensor_util

import scoped_summary as ss
from tests import support

SCALARS = {"plugin_data": {"plugin_name": "scalars"}}
ENCODINGS = {
    "simple": lambda x: {"simple_value": x},
    "listed": lambda x: {"metadata": SCALARS, "tensor": {"dtype": "DT_FLOAT", "float_val": [x]}},
    "double": lambda x: {"metadata": SCALARS, "tensor": {"dtype": "DT_DOUBLE", "double_val": [x]}},
    "int": lambda x: {"metadata": SCALARS, "tensor": {"dtype": "DT_INT32", "int_val": [7]}},
    "packed": lambda x: {
        "metadata": SCALARS,
        "tensor": {"dtype": "DT_FLOAT", "tensor_content": struct.pack("<f", x)},
    },
    "histogram": lambda x: {"histo": {"num": 1}},
}
VALUES = st.tuples(
    st.sampled_from(["a", "b", "ab", "ba", "é" * 70]), st.sampled_from(list(ENCODINGS))
)
# A layout: its values, how far its steps reach, and whether its fields are in the usual order.
LAYOUTS = st.tuples(
    st.lists(VALUES, max_size=3), st.sampled_from([1, 128, 2**15, 2**62]), st.booleans()
)


def make_records(layouts, seed):
    random, records = np.random.default_rng(seed), []
    for _ in range(random.integers(0, 150)):
        values, reach, is_usual = layouts[random.integers(len(layouts))]
        numbers = random.integers(0, 2**32, len(values), np.uint32) * random.integers(2, dtype="u4")
        summary = summary_pb2.Summary(
            value=[
                {"tag": tag, **ENCODINGS[encoding](number)}
                for (tag, encoding), number in zip(values, numbers.view("f4").tolist(), strict=True)
            ]
        )
        parts = [
            event_pb2.Event(wall_time=random.random(), step=random.integers(-1, reach)),
            event_pb2.Event(summary=summary)
            if values
            else event_pb2.Event(session_log={"status": 1}),
        ]
        payload = b"".join(part.SerializeToString() for part in parts[:: 1 if is_usual else -1])
        records.append(support.framed(payload))
    return records


def parsed(records, *, raw):
    found, last_steps = {}, {}
    for event in (event_pb2.Event.FromString(record[12:-4]) for record in records):
        if event.HasField("session_log") and not raw:
            found = {tag: [p for p in points if p[0] < event.step] for tag, points in found.items()}
        for value in event.summary.value:
            if not value.HasField("histo"):
                is_simple = value.HasField("simple_value")
                number = value.simple_value if is_simple else tensor_util.make_ndarray(value.tensor)
                points = found.get(value.tag, [])
                if not (raw or last_steps.get(value.tag) == event.step):
                    points = [p for p in points if p[0] < event.step]
                found[value.tag] = [*points, (event.step, event.wall_time, str(float(number)))]
                last_steps[value.tag] = event.step
        if event.HasField("session_log"):
            last_steps.clear()
    return {tag: points for tag, points in found.items() if points}


def everything(logs, run):
    return {
        each.tag: [
            (p.step, p.wall_time, str(p.value)) for p in logs.points(run, each.tag, "scalar")
        ]
        for each in logs.contents(run)
        if each.kind == "scalar"
    }


class LayoutsTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")

    def paths(self, count):
        top = pathlib.Path(tempfile.mkdtemp(dir=self.top))
        for number in range(count):
            (top / str(number)).mkdir()
        return top, [top / str(number) / "events.out.tfevents.1" for number in range(count)]

    @hypothesis.settings(support.SEEDED, max_examples=120)
    @hypothesis.given(
        st.lists(LAYOUTS, min_size=1, max_size=5),
        st.lists(st.integers(0, 2**32), min_size=1, max_size=3),
        st.lists(st.integers(0, 10**6), max_size=2),
        st.booleans(),
    )
    def test_equals_plain_parsing(self, layouts, seeds, flips, raw):
        top, paths = self.paths(len(seeds))
        expected = []
        for path, seed in zip(paths, seeds, strict=True):
            records = make_records(layouts, seed)
            stored = list(map(bytearray, records))
            for flip in flips if records else ():
                record = stored[flip % len(stored)]
                record[flip % len(record)] ^= 1 << flip % 8
            path.write_bytes(b"".join(stored))
            intact = [each for each, kept in zip(records, stored, strict=True) if each == kept]
            expected.append(parsed(intact, raw=raw))
        logs = ss.read(top, raw=raw)
        self.assertEqual([everything(logs, run) for run in logs.runs], expected)

    @hypothesis.settings(support.SEEDED, max_examples=60)
    @hypothesis.given(
        st.lists(LAYOUTS, min_size=1, max_size=3),
        st.lists(
            st.tuples(st.integers(0, 1), st.sampled_from("++++x!-"), st.integers(0, 3000)),
            max_size=8,
        ),
    )
    def test_refresh_equals_a_fresh_read(self, layouts, changes):
        top, paths = self.paths(2)
        logs, whole = ss.read(top), [b"".join(make_records(layouts, seed)) for seed in range(2)]
        for index, change, amount in changes:
            path = paths[index]
            size = path.stat().st_size if path.exists() else 0
            if change == "x":  # Another file under the same name.
                whole[index] = b"".join(make_records(layouts, amount))
            elif change == "!":
                whole[index] = whole[index][:size] + b"junk" + whole[index][size:]
            path.write_bytes(whole[index][: size + amount + 1])
            if change == "-":
                path.unlink()
            logs.refresh()
            fresh = ss.read(top)
            self.assertEqual((logs.runs, logs.problems), (fresh.runs, fresh.problems))
            for run in fresh.runs:
                self.assertEqual(logs.contents(run), fresh.contents(run))
                self.assertEqual(everything(logs, run), everything(fresh, run))


if __name__ == "__main__":
    absltest.main()
