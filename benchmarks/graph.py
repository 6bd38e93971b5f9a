"""50 scopes of 40 scalars in graph mode against v1 ops, and a tf.function against tf.summary."""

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


def declare_scopes(metrics):
    summaries = []
    for index, values in enumerate(metrics):
        summary = ss.ScopedSummary(f"net_{index}")
        with tf.name_scope(summary.scope), summary.current_scope():
            for number, value in enumerate(values):
                summary.scalar(f"metric_{number}", value)
        summaries.append(summary)
    return summaries


def declare_ours(metrics):
    return ss.collect(declare_scopes(metrics))


def declare_each(metrics):
    return [summary.collect() for summary in declare_scopes(metrics)]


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


def function_steps():
    """One scope's scalars from a tf.function. The peer is given its cheapest form."""
    steps = 10 * STEPS

    def timed(step, use, close):
        step(tf.constant(0, tf.int64))
        numbers = [tf.constant(number, tf.int64) for number in range(steps)]
        start = time.perf_counter()
        for number, tensor in enumerate(numbers):
            use(step(tensor), number)
        close()
        return time.perf_counter() - start

    def ours(folder):
        summary, writer = ss.ScopedSummary(), ss.Writer(folder)

        @tf.function
        def step(at):
            for number, value in enumerate(tf.unstack(tf.random.uniform([SCALARS]))):
                summary.scalar(f"metric_{number}", value)
            return summary.collect()

        return timed(step, writer.write, writer.close)

    def tf_summary(folder):
        writer = tf.summary.create_file_writer(folder, max_queue=10_000)

        @tf.function
        def step(at):
            with writer.as_default():
                for number, value in enumerate(tf.unstack(tf.random.uniform([SCALARS]))):
                    tf.summary.scalar(f"metric_{number}", value, at)

        return timed(step, lambda *_: None, writer.close)

    def bare(_):
        step = tf.function(lambda at: tf.random.uniform([SCALARS]))
        return timed(step, lambda *_: None, lambda: None)

    rivals = {"ours": ours, "tf.summary": tf_summary, "no summaries": bare}
    harness.report("A tf.function step of 40 scalars", harness.race(rivals, rounds=9), steps, "us")


if __name__ == "__main__":
    rivals = {"ours": logging(declare_ours, log_ours), "v1": logging(declare_v1, log_v1)}
    harness.report("One step, with ss.collect", harness.race(rivals), per=STEPS)
    rivals["ours"] = logging(declare_each, log_ours)
    harness.report("One step, with a collect() for each scope", harness.race(rivals), per=STEPS)
    rivals = {"ours": building(declare_ours), "v1": building(declare_v1)}
    harness.report("Build the summaries", harness.race(rivals, rounds=9))
    function_steps()
