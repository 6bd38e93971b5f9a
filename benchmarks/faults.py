"""Puts four writers, at their default settings, through the same faults, and prints a table.

Each case runs in a process of its own, with a time-out. TensorBoard's Python loader then says
how many points it would show.
"""

import collections
import contextlib
import multiprocessing
import os
import pathlib
import resource
import signal
import subprocess
import sys
import tempfile
import time

import harness  # noqa: F401 - it quiets TensorFlow.
import kills

TIMEOUT_SECS = 40
Log = collections.namedtuple("Log", ["scalar", "flush", "close", "resume"])


def ours():
    import scoped_summary as ss

    writers = {}

    def open_log(top, name):
        if top not in writers:
            writers[top] = ss.Writer(top)
        run = writers[top].run(name)

        def close():
            run.close()
            writers.pop(top, None)

        return Log(lambda step: run.scalar("loss", 1, step), run.flush, close, run.resume)

    return open_log


def file_writer():
    import tensorflow.compat.v1 as tf

    tf.disable_eager_execution()
    summary = tf.Summary(value=[tf.Summary.Value(tag="loss", simple_value=1)]).SerializeToString()
    marker = tf.SessionLog(status=tf.SessionLog.START)

    def open_log(top, name):
        writer = tf.summary.FileWriter(f"{top}/{name}")
        return Log(
            lambda step: writer.add_summary(summary, step),
            writer.flush,
            writer.close,
            lambda step: writer.add_session_log(marker, step),
        )

    return open_log


def tf_summary():
    import tensorflow as tf

    def open_log(top, name):
        writer = tf.summary.create_file_writer(f"{top}/{name}")

        def scalar(step):
            with writer.as_default():
                tf.summary.scalar("loss", 1, step)

        return Log(scalar, writer.flush, writer.close, lambda step: None)  # It has no marker.

    return open_log


def tensorboard_x():
    import tensorboardX
    from tensorboardX.proto.event_pb2 import Event, SessionLog

    def open_log(top, name):
        writer = tensorboardX.SummaryWriter(f"{top}/{name}")

        def resume(step):  # What its purge_step argument writes.
            writer.file_writer.add_event(Event(step=step, file_version="brain.Event:2"))
            writer.file_writer.add_event(Event(step=step, session_log={"status": SessionLog.START}))

        return Log(
            lambda step: writer.add_scalar("loss", 1, step), writer.flush, writer.close, resume
        )

    return open_log


def write(log, steps):
    for step in steps:
        log.scalar(step)


def reopened(open_log, top):
    for start in range(0, 100, 5):
        log = open_log(top, "run")
        write(log, range(start, start + 5))
        log.close()


def killed_after_flush(open_log, top):
    write(log := open_log(top, "run"), range(105))
    log.flush()
    os.kill(os.getpid(), signal.SIGKILL)


def killed_later(open_log, top):
    log = open_log(top, "run")
    write(log, range(105))
    time.sleep(3)
    os.kill(os.getpid(), signal.SIGKILL)


def full_disk(open_log, top):
    log = open_log(top, "run")
    sys.dont_write_bytecode = True  # Python would cache truncated bytecode.
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    for step in range(100):
        with contextlib.suppress(Exception):
            log.scalar(step)
    with contextlib.suppress(Exception):
        log.flush()
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    write(log, range(100, 200))
    log.close()


def forked(open_log, top):
    write(log := open_log(top, "run"), range(5))
    child = multiprocessing.get_context("fork").Process(target=write, args=(log, range(5, 50)))
    child.start()
    child.join()
    log.close()


def pool_task(top, name):
    pool_task.logs.append(log := pool_task.open_log(top, name))
    write(log, range(100))


def pooled(open_log, top):
    pool_task.open_log, pool_task.logs = open_log, []
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.starmap(pool_task, [(top, f"run{number}") for number in range(6)])


def many_runs(open_log, top):
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    logs = []
    for number in range(2000):
        logs.append(open_log(top, f"run{number}"))
        logs[-1].scalar(0)
    for log in logs:
        log.close()


def resumed(open_log, top):
    write(log := open_log(top, "run"), range(10))
    log.close()
    time.sleep(1.1)  # So that no writer reuses its file's name.
    log = open_log(top, "run")
    log.resume(5)
    write(log, range(5, 8))
    log.close()


WRITERS = {
    "ours": ours,
    "`FileWriter`": file_writer,
    "`tf.summary`": tf_summary,
    "tensorboardX": tensorboard_x,
}
CASES = {
    "a folder reopened 20 times in a row": (reopened, 100),
    "SIGKILL right after `flush()`": (killed_after_flush, 105),
    "SIGKILL 3 s after the last write": (killed_later, 105),
    "writes fail, then space is freed": (full_disk, 200),
    "a forked child logs and returns": (forked, 50),
    "`with Pool()`, whose tasks close nothing": (pooled, 600),
    "2,000 runs under `ulimit -n 256`": (many_runs, 2000),
    "steps 0-9, a resume at 5, steps 5-7": (resumed, 8),
}


def shown_points(top):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    points = []
    for folder in pathlib.Path(top).iterdir():
        loader = EventAccumulator(str(folder), size_guidance={"tensors": 0}).Reload()
        if "loss" in loader.Tags()["tensors"]:
            points += ((folder.name, event.step) for event in loader.Tensors("loss"))
    return points


def outcome(writer, case):
    with tempfile.TemporaryDirectory() as top:
        command = [sys.executable, __file__, writer, case, top]
        with subprocess.Popen(
            command, stderr=subprocess.DEVNULL, start_new_session=True
        ) as process:
            try:
                ending = "" if process.wait(TIMEOUT_SECS) in (0, -signal.SIGKILL) else "fails, "
            except subprocess.TimeoutExpired:
                ending = "hangs, "
                os.killpg(process.pid, signal.SIGKILL)
        points, expected = shown_points(top), CASES[case][1]
    if not ending and len(points) == len(set(points)) == expected:
        return "right"
    return f"{ending}{len(points):,} of {expected:,}"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        _, writer_name, case_name, logdir = sys.argv
        CASES[case_name][0](WRITERS[writer_name](), logdir)
    else:
        print("| fault |", " | ".join(WRITERS), "|\n|" + " --- |" * (len(WRITERS) + 1))
        for title in CASES:
            cells = (outcome(name, title) for name in WRITERS)
            print(f"| {title} |", " | ".join(cells), "|", flush=True)
        print("\n| resumed curves with a hole | ours | the trainer's own logging |")
        print("| --- | --- | --- |", flush=True)
        for trainer in kills.TRAINERS:
            subprocess.run([sys.executable, kills.__file__, trainer], check=True)
