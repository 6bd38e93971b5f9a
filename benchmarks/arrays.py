"""Stacked values against FileWriters, an eager step against tf.summary, and a JAX ensemble."""

import time

import harness
import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf

import scoped_summary as ss

v1 = tf.compat.v1
MEMBERS, STEPS, EAGER_STEPS = [f"seed={seed}" for seed in range(8)], 2000, 300
ENSEMBLE_STEPS = 400
TAGS = [f"metrics/value_{index}" for index in range(10)]


def stacked(steps):
    """Returns what vmap over scan would, and the same numbers as (members, steps, tags)."""
    summary = ss.ArraySummary()
    for tag in TAGS:
        summary.scalar(tag, 0.0)
    numbers = np.random.default_rng(0).random((len(MEMBERS), steps, len(TAGS)), np.float32)
    return {key: numbers[..., index].copy() for index, key in enumerate(summary.collect())}, numbers


def write_stack(steps):
    values, _ = stacked(steps)

    def rival(folder):
        with ss.Writer(folder) as writer:
            writer.write(values, range(steps), members=MEMBERS)

    return rival


def file_writers(folder):
    rows = stacked(STEPS)[1].tolist()
    start = time.perf_counter()
    for member, curves in zip(MEMBERS, rows, strict=True):
        with tf.Graph().as_default(), v1.summary.FileWriter(f"{folder}/{member}") as writer:
            for step, row in enumerate(curves):
                pairs = zip(TAGS, row, strict=True)
                values = [v1.Summary.Value(tag=tag, simple_value=number) for tag, number in pairs]
                writer.add_summary(v1.Summary(value=values), step)
    return time.perf_counter() - start


def eager(cls, tensors):
    def rival(folder):
        summary = cls()
        with ss.Writer(folder) as writer:
            for step in range(EAGER_STEPS):
                for tag, tensor in zip(TAGS, tensors, strict=True):
                    summary.scalar(tag, tensor)
                writer.write(summary.collect(), step)

    return rival


def tf_summary(tensors):
    def rival(folder):
        writer = tf.summary.create_file_writer(folder)
        with writer.as_default():
            for step in range(EAGER_STEPS):
                for tag, tensor in zip(TAGS, tensors, strict=True):
                    tf.summary.scalar(tag, tensor, step)
        writer.close()

    return rival


def ensemble(is_logged, steps):
    """Returns a function that trains 8 networks of 100,000 weights in one compiled call."""
    summary, batch = ss.ArraySummary(skip_summary=not is_logged), jnp.ones([32, 250])

    def loss_of(weights):
        hidden = jnp.tanh(batch @ weights[:, :200])
        return jnp.mean((hidden @ weights[:, 200:].T - batch) ** 2), hidden

    def step(weights, number):
        (loss, hidden), slope = jax.value_and_grad(loss_of, has_aux=True)(weights)
        numbers = loss, jnp.sqrt(loss), hidden.mean(), hidden.max(), (hidden > 0).mean()
        for tag, value in zip(TAGS, numbers, strict=False):
            summary.scalar(tag, value)
        with summary.record_if(number % 100 == 0):
            summary.histogram("weights", weights)
        return weights - 0.01 * slope, summary.collect()

    train = jax.jit(jax.vmap(lambda weights: jax.lax.scan(step, weights, jnp.arange(steps))))
    start = 0.05 * jax.random.normal(jax.random.key(0), [len(MEMBERS), 250, 400])
    return train.lower(start).compile(), start


def train_ensemble(is_logged):
    train, start = ensemble(is_logged, ENSEMBLE_STEPS)

    def rival(folder):
        _, values = jax.block_until_ready(train(start))
        with ss.Writer(folder, skip=not is_logged) as writer:
            writer.write(values, range(ENSEMBLE_STEPS), members=MEMBERS)

    return rival


if __name__ == "__main__":
    rivals = {"bare": train_ensemble(False), "ours": train_ensemble(True)}
    harness.report("A scanned ensemble", harness.race(rivals, rounds=21))
    shapes = ensemble(True, 10_000)[0].out_info[1].values()
    size = sum(np.prod(each.shape) * each.dtype.itemsize for each in shapes)
    print(f"  Its collect() for 10,000 steps takes {size / 1e6:.1f} MB.")
    rivals = {
        "ours": write_stack(STEPS),
        "FileWriters": file_writers,
        "ours, ten times the steps": write_stack(10 * STEPS),
    }
    harness.report("8 members of 2,000 steps and 10 scalars", harness.race(rivals))
    tensors = tf.unstack(tf.random.uniform([len(TAGS)]))
    rivals = {
        "ours": eager(ss.ArraySummary, tensors),
        "ScopedSummary": eager(ss.ScopedSummary, tensors),
        "tf.summary": tf_summary(tensors),
    }
    harness.report("An eager step of 10 scalars", harness.race(rivals), EAGER_STEPS, "us")
