"""Reading logs, against TensorBoard's Rust loader at its defaults.

Any logdirs that are given as arguments are timed too.
"""

import pathlib
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc

import harness
import numpy as np
import real_logs
import tensorboard_data_server
import tensorflow as tf

import scoped_summary as ss

v1 = tf.compat.v1
TAGS = [f"metrics/value_{index:02}" for index in range(20)]
POINTS = 1_000_000
STEPS = range(POINTS // len(TAGS))
DEMO = pathlib.Path(__file__).parent.parent / "examples" / "ensemble_search.py"


def write_scalars(folder, points):
    values = np.random.default_rng(0).random(points).tolist()
    with tf.Graph().as_default(), v1.summary.FileWriter(folder, max_queue=10_000) as writer:
        for index, value in enumerate(values):
            step, tag = divmod(index, len(TAGS))
            summary = v1.Summary(value=[v1.Summary.Value(tag=TAGS[tag], simple_value=value)])
            writer.add_summary(summary, step)
    return next(pathlib.Path(folder).iterdir())


def write_ours(folder, runs=1, steps=STEPS, tags=TAGS):
    random = np.random.default_rng(0)
    with ss.Writer(folder) as writer:
        for number in range(runs):
            run = writer.run(f"trial{number}")
            for step, row in zip(
                steps, random.random((len(steps), len(tags))).tolist(), strict=True
            ):
                run.scalars(dict(zip(tags, row, strict=True)), step)


def write_tensors(folder):
    writer = tf.summary.create_file_writer(folder, max_queue=10_000)

    @tf.function
    def write():
        with writer.as_default():
            for step in tf.range(POINTS // len(TAGS), dtype=tf.int64):
                for tag in TAGS:
                    tf.summary.scalar(tag, tf.random.uniform([]), step)

    write()
    writer.close()


def rust_seconds(logdir):
    """Returns what the loader itself reports for one cycle, which leaves its start out."""
    command = [tensorboard_data_server.server_binary(), "--logdir", logdir, "--host", "127.0.0.1"]
    command += ["--port", "0", "--reload", "once", "--verbose", "--die-after-stdin"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as server:
        for line in server.stderr:
            if found := re.search(r"Finished load cycle \(([\d.]+)(.?s)\)", line):
                return float(found[1]) / {"s": 1, "ms": 1e3, "µs": 1e6}[found[2]]
    raise RuntimeError("The loader ended without loading.")


def against_rust(title, logdir):
    def ours(_):
        logs = ss.read(logdir)
        listed = ((run, *each) for run in logs.runs for each in logs.tags(run).items())
        assert sum(len(logs.scalars(run, tag)) for run, tag, kind in listed if kind == "scalar")

    rivals = {"ours": ours, "Rust loader": lambda _: rust_seconds(logdir)}
    harness.report(title, seconds := harness.race(rivals, rounds=9))
    return seconds["Rust loader"] / seconds["ours"]


def real_writers(top):
    ratios = []
    for write in real_logs.WRITERS:
        write(folder := tempfile.mkdtemp(dir=top))
        ratios.append(against_rust(write.__name__, folder))
    print(f"\nThe median for the real writers: {np.median(ratios):.2f}x")


def refreshing(title, folder, add_one_percent):
    def seconds(work):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    logs, shares = ss.read(folder), []
    for number in range(5):
        add_one_percent(number)
        shares.append(seconds(logs.refresh) / seconds(lambda: ss.read(folder)))
    print(f"  refresh with 1% new data, {title}: {np.median(shares):.1%} of a read")


def layouts(top):
    ours, lone, tensors, short = (tempfile.mkdtemp(dir=top) for _ in range(4))
    write_ours(ours)
    path = write_scalars(lone, POINTS)
    write_tensors(tensors)
    write_ours(short, runs=2000, steps=range(100), tags=TAGS[:5])
    against_rust("Ours: 20 scalars an event", ours)
    against_rust("One scalar an event", lone)
    against_rust("tf.summary's tensors", tensors)
    against_rust("2,000 runs of 100 steps and 5 scalars", short)
    print()
    later = [range(50_000 + 500 * number, 50_500 + 500 * number) for number in range(5)]
    refreshing("one run", ours, lambda number: write_ours(ours, steps=later[number]))
    refreshing("2,000 runs", short, lambda n: write_ours(short, 20, later[n][:100], TAGS[:5]))
    return path


def several_files(top):
    """Runs that were resumed, each time in a new file that goes a few steps back."""
    for files, tags, steps in ((3, 15, 300), (80, 5, 20)):
        folder = tempfile.mkdtemp(dir=top)
        for number in range(files):
            start = max(0, number * steps - 3)
            write_ours(folder, 100, range(start, (number + 1) * steps), TAGS[:tags])
        against_rust(f"100 runs of {files} files and {tags} tags", folder)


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
        for logdir in sys.argv[1:]:
            against_rust(logdir, logdir)
        real_writers(top)
        events = layouts(top)
        several_files(top)
        folders = [tempfile.mkdtemp(dir=top) for _ in range(3)]
        command_start(folders[0])
        memory(events, folders[1])
        scaling(events, folders[2])
