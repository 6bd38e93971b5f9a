"""50 scopes of 40 scalars in graph mode, against v1 ops with a FileWriter for each scope."""

import time

import harness
import numpy as np
import tensorflow as tf

import scoped_summary as ss

SCOPES, SCALARS, STEPS = 50, 40, 300
v1 = tf.compat.v1


def make_metrics():
    """Returns scalars that change at each run, so that nothing is folded into constants."""
    return [tf.unstack(tf.random.uniform([SCALARS])) for _ in range(SCOPES)]


def declare_ours(metrics):
    fetches = []
    for index, values in enumerate(metrics):
        summary = ss.ScopedSummary(f"net_{index}")
        with tf.name_scope(summary.scope), summary.current_scope():
            for number, value in enumerate(values):
                summary.scalar(f"metric_{number}", value)
        fetches.append(summary.collect())
    return fetches


def declare_v1(metrics):
    fetches = []
    for index, values in enumerate(metrics):
        with tf.name_scope(f"net_{index}"):
            ops = [v1.summary.scalar(f"metric_{n}", value) for n, value in enumerate(values)]
        fetches.append(v1.summary.merge(ops))
    return fetches


def log_ours(session, fetches, folder):
    with ss.Writer(folder) as writer:
        for step in range(STEPS):
            writer.write(session.run(fetches), step)


def log_v1(session, fetches, folder):
    writers = [v1.summary.FileWriter(f"{folder}/net_{index}") for index in range(SCOPES)]
    for step in range(STEPS):
        for writer, serialized in zip(writers, session.run(fetches), strict=True):
            writer.add_summary(serialized, step)
    for writer in writers:
        writer.close()


def building(declare):
    def rival(_):
        with tf.Graph().as_default():
            metrics = make_metrics()
            start = time.perf_counter()
            declare(metrics)
            return time.perf_counter() - start

    return rival


def logging(declare, log):
    def rival(folder):
        with tf.Graph().as_default(), v1.Session() as session:
            fetches = declare(make_metrics())
            session.run(fetches)  # The first run optimizes the graph.
            start = time.perf_counter()
            log(session, fetches, folder)
            seconds = time.perf_counter() - start
        logs = ss.read(folder)
        points = [len(logs.scalars(run, tag)) for run in logs.runs for tag in logs.tags(run)]
        assert np.sum(points) == SCOPES * SCALARS * STEPS
        return seconds

    return rival


if __name__ == "__main__":
    rivals = {"ours": logging(declare_ours, log_ours), "v1": logging(declare_v1, log_v1)}
    harness.report("Evaluate and write one step", harness.race(rivals), per=STEPS)
    rivals = {"ours": building(declare_ours), "v1": building(declare_v1)}
    harness.report("Build the summaries", harness.race(rivals, rounds=9))
