"""Reading logs, against tbparse and TensorFlow's summary_iterator."""

import pathlib
import subprocess
import sys
import tempfile
import tracemalloc

import harness
import numpy as np
import tbparse
import tensorflow as tf

import scoped_summary as ss

v1 = tf.compat.v1
TAGS = [f"metrics/value_{index:02}" for index in range(20)]
POINTS = 1_000_000
DEMO = pathlib.Path(__file__).parent.parent / "examples" / "ensemble_search.py"


def write_scalars(folder, points):
    values = np.random.default_rng(0).random(points).tolist()
    with tf.Graph().as_default(), v1.summary.FileWriter(folder, max_queue=10_000) as writer:
        for index, value in enumerate(values):
            step, tag = divmod(index, len(TAGS))
            summary = v1.Summary(value=[v1.Summary.Value(tag=TAGS[tag], simple_value=value)])
            writer.add_summary(summary, step)
    return next(pathlib.Path(folder).iterdir())


def against_peers(path):
    def all_ours(_):
        assert len(ss.read(path.parent).to_pandas()) == POINTS

    def all_tbparse(_):
        assert len(tbparse.SummaryReader(str(path.parent)).scalars) == POINTS

    def one_ours(_):
        assert len(ss.read(path.parent, tags=TAGS[7]).scalars(".", TAGS[7])) == POINTS // 20

    def one_iterator(_):
        events = v1.train.summary_iterator(str(path))
        points = [
            (e.step, v.simple_value) for e in events for v in e.summary.value if v.tag == TAGS[7]
        ]
        assert len(points) == POINTS // 20

    rivals = {"ours": all_ours, "tbparse": all_tbparse}
    harness.report("All 20 tags, as a DataFrame", harness.race(rivals, rounds=3), unit="s")
    rivals = {"ours": one_ours, "summary_iterator": one_iterator}
    harness.report("One tag", harness.race(rivals), unit="s")


def command_start(folder):
    def python(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    python(DEMO, "--logdir", folder)
    rank = ("-m", "scoped_summary", "rank", folder, "accuracy", "--max", "--split", "valid")
    rivals = {
        "ours": lambda _: python(*rank),
        "import tensorflow": lambda _: python("-c", "import tensorflow"),
    }
    harness.report("rank on the demo's logs", harness.race(rivals), unit="s")


def memory(path, folder):
    tracemalloc.start()
    logs = ss.read(path.parent)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(f"\n{logs}: {held / POINTS:.0f} bytes a point held, {peak / POINTS:.0f} at peak")

    noise = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)
    with ss.Writer(folder).run() as run:
        for step in range(1900):
            run.image("noise", noise, step)
            run.scalar("loss", 0.5, step)
    size = sum(file.stat().st_size for file in pathlib.Path(folder).iterdir())
    seconds, peak = harness.in_fresh_process(
        f"assert len(ss.read({folder!r}).scalars('.', 'loss')) == 1900"
    )
    print(f"Scalars from {size / 1e9:.2f} GB of images: {seconds:.2f} s, {peak:.0f} MB at peak")


def scaling(path, folder):
    print("\nAt ten times the size")
    whole = np.fromfile(path, np.uint8)
    for state, spacing in (("sound", len(whole)), ("a flipped bit in every 5 kB", 5003)):
        for points in (POINTS // 10, POINTS):
            data = whole[: len(whole) * points // POINTS].copy()
            data[spacing::spacing] ^= 1
            data.tofile(f"{folder}/events.out.tfevents.1")
            seconds, _ = harness.in_fresh_process(
                f"import warnings; warnings.simplefilter('ignore'); ss.read({folder!r})"
            )
            print(f"  {points:>9,} points, {state:28}{seconds:6.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        folders = [tempfile.mkdtemp(dir=top) for _ in range(4)]
        events = write_scalars(folders[0], POINTS)
        against_peers(events)
        command_start(folders[1])
        memory(events, folders[2])
        scaling(events, folders[3])
