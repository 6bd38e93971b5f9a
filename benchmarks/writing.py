"""Logging host values, against FileWriter, tf.summary, tensorboardX and PyTorch. close() counts."""

import pathlib
import tempfile

import harness
import numpy as np
import tensorboardX
import tensorflow as tf
from sklearn.datasets import load_sample_image

import scoped_summary as ss

v1 = tf.compat.v1
TAGS = [f"metrics/value_{index}" for index in range(20)]
STEPS, HISTOGRAMS, PHOTOS = 2000, 40, 20
ROWS = np.random.default_rng(0).random((STEPS, len(TAGS))).tolist()
WEIGHTS = np.random.default_rng(0).standard_normal(1_000_000, np.float32)
PHOTO = load_sample_image("china.jpg")


def ours(log, steps):
    def rival(folder):
        with ss.Writer(folder) as writer:
            run = writer.run()
            for step in range(steps):
                log(run, step)

    return rival


def file_writer(log, steps):
    def rival(folder):
        with tf.Graph().as_default(), v1.summary.FileWriter(folder) as writer:
            for step in range(steps):
                log(writer, step)

    return rival


def tensorboard_x(log, steps):
    def rival(folder):
        with tensorboardX.SummaryWriter(folder) as writer:
            for step in range(steps):
                log(writer, step)

    return rival


def tf_summary(log, steps):
    def rival(folder):
        writer = tf.summary.create_file_writer(folder)
        with writer.as_default():
            for step in range(steps):
                log(None, step)
        writer.close()

    return rival


def each_scalar(log_one):
    def log(writer, step):
        for tag, value in zip(TAGS, ROWS[step], strict=True):
            log_one(writer, tag, value, step)

    return log


def v1_scalar(writer, tag, value, step):
    writer.add_summary(v1.Summary(value=[v1.Summary.Value(tag=tag, simple_value=value)]), step)


def v1_scalars(writer, step):
    pairs = zip(TAGS, ROWS[step], strict=True)
    values = [v1.Summary.Value(tag=tag, simple_value=value) for tag, value in pairs]
    writer.add_summary(v1.Summary(value=values), step)


def our_scalars(run, step):
    run.scalars(dict(zip(TAGS, ROWS[step], strict=True)), step)


def size_of(rival):
    with tempfile.TemporaryDirectory() as folder:
        rival(folder)
        return sum(path.stat().st_size for path in pathlib.Path(folder).iterdir())


def scalars():
    rivals = {
        "ours": ours(each_scalar(ss.Run.scalar), STEPS),
        "FileWriter": file_writer(each_scalar(v1_scalar), STEPS),
        "tensorboardX": tensorboard_x(each_scalar(tensorboardX.SummaryWriter.add_scalar), STEPS),
        "tf.summary": tf_summary(each_scalar(lambda _, *point: tf.summary.scalar(*point)), STEPS),
    }
    harness.report("20 tags, a call for each", harness.race(rivals, rounds=3), STEPS, "us")
    rivals = {"ours": ours(our_scalars, STEPS), "FileWriter": file_writer(v1_scalars, STEPS)}
    harness.report("20 tags in one call", harness.race(rivals, rounds=9), STEPS, "us")


def stand_in():
    import torch.utils.tensorboard

    def through(cls, rows, flushes):
        def rival(folder):
            with cls(folder) as writer:
                for step, row in enumerate(rows):
                    for tag, value in zip(TAGS, row, strict=False):
                        writer.add_scalar(tag, value, step)
                    if flushes:
                        writer.flush()

        return rival

    floats = [row[:10] for row in ROWS]
    tensors = [row.unbind() for row in torch.tensor(floats)]
    classes = {"ours": ss.torch.SummaryWriter, "PyTorch": torch.utils.tensorboard.SummaryWriter}
    for title, rows, flushes in (
        ("floats", floats, False),
        ("tensors", tensors, False),
        ("floats, flushed at every step", floats, True),
    ):
        rivals = {name: through(cls, rows, flushes) for name, cls in classes.items()}
        harness.report(f"SummaryWriter, 10 {title}", harness.race(rivals, rounds=9), STEPS, "us")


def histograms():
    rivals = {
        "ours": ours(lambda run, step: run.histogram("w", WEIGHTS, step), HISTOGRAMS),
        "tensorboardX": tensorboard_x(lambda w, s: w.add_histogram("w", WEIGHTS, s), HISTOGRAMS),
        "tf.summary": tf_summary(lambda _, s: tf.summary.histogram("w", WEIGHTS, s), HISTOGRAMS),
    }
    harness.report("Histogram of a million float32", harness.race(rivals), HISTOGRAMS)


def photos():
    rivals = {
        "ours": ours(lambda run, step: run.image("photo", PHOTO, step), PHOTOS),
        "tensorboardX": tensorboard_x(
            lambda w, s: w.add_image("photo", PHOTO, s, dataformats="HWC"), PHOTOS
        ),
        "tf.summary": tf_summary(lambda _, s: tf.summary.image("photo", PHOTO[None], s), PHOTOS),
    }
    harness.report("A 427x640 photo", harness.race(rivals), PHOTOS)
    print("  kB each:", {name: size_of(rival) // PHOTOS // 1000 for name, rival in rivals.items()})


def scaling():
    print("\nAt ten times the size")
    for count in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = harness.in_fresh_process(
                f"with ss.Writer({folder!r}).run() as run:\n"
                f"    for i in range({count}): run.scalar({TAGS}[i % 20], 0.5, i // 20)"
            )
        print(f"  {count:>11,} scalars {seconds:8.2f} s {peak:6.0f} MB at peak")
    for count in (10_000_000, 100_000_000):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = harness.in_fresh_process(
                f"values = np.random.default_rng(0).standard_normal({count}, np.float32)\n"
                "start = time.perf_counter()\n"
                f"with ss.Writer({folder!r}).run() as run: run.histogram('w', values, 0)"
            )
        print(f"  {count:>11,} values  {seconds:8.2f} s {peak - count * 4e-6:6.0f} MB beside them")


if __name__ == "__main__":
    scalars()
    stand_in()
    histograms()
    photos()
    scaling()
