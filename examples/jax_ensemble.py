"""A few settings times several seeds on handwritten digits, from one model function.

The seeds run under `vmap` and the epochs under `scan`, and each seed still gets its own curve.
"""

import functools
import time

import digits
import jax
import jax.numpy as jnp
from absl import app, flags

import scoped_summary as ss

LOGDIR = flags.DEFINE_string("logdir", None, "An empty folder. By default, a new one in runs/.")

SETTINGS = ({"width": 8, "rate": 0.05}, {"width": 32, "rate": 0.05}, {"width": 32, "rate": 0.5})
SEEDS, EPOCHS, BATCHES = 5, 30, 11


def loss_of(params, images, labels, summary):
    hidden = jax.nn.relu(images @ params["hidden"])
    logits = hidden @ params["output"]
    loss = -jax.nn.log_softmax(logits)[jnp.arange(len(labels)), labels].mean()
    summary.scalar("loss", loss)
    summary.scalar("accuracy", (logits.argmax(axis=1) == labels).mean())
    with summary.name_scope("hidden"):
        summary.scalar("active", (hidden > 0).mean())
    return loss


@functools.partial(jax.jit, static_argnames=("summary", "width"))
def train(keys, summary, width, rate):
    training, valid, _ = jax.tree.map(jnp.asarray, digits.load())

    def update(params, chosen):
        batch = training.images[chosen], training.labels[chosen]
        gradients = jax.grad(loss_of)(params, *batch, ss.ArraySummary(skip_summary=True))
        return jax.tree.map(lambda param, slope: param - rate * slope, params, gradients), None

    def epoch(params, key):
        order = jax.random.permutation(key, len(training.labels)).reshape(BATCHES, -1)
        params, _ = jax.lax.scan(update, params, order)
        loss_of(params, *training, summary)
        on_train = summary.collect()
        loss_of(params, *valid, summary)
        return params, (on_train, summary.collect())

    def member(key):
        hidden, output, shuffle = jax.random.split(key, 3)
        params = {
            "hidden": jax.random.normal(hidden, (digits.PIXELS, width)) / digits.PIXELS**0.5,
            "output": jax.random.normal(output, (width, digits.CLASSES)) / width**0.5,
        }
        return jax.lax.scan(epoch, params, jax.random.split(shuffle, EPOCHS))[1]

    return jax.vmap(member)(keys)


def main(_: list[str]) -> None:
    logdir = LOGDIR.value or time.strftime("runs/jax-%Y%m%d-%H%M%S")
    keys = jax.random.split(jax.random.key(0), SEEDS)
    members, epochs = [f"seed={seed}" for seed in range(SEEDS)], range(1, EPOCHS + 1)
    with ss.Writer(logdir) as writer:
        for setting in SETTINGS:
            scope = "width={width}, rate={rate}".format(**setting)
            writer.run(scope).hparams(setting)
            on_train, on_valid = train(keys, ss.ArraySummary(scope), **setting)
            writer.write(on_train, epochs, members=members)
            writer.write(on_valid, epochs, members=members, split="valid")
    print(ss.compare(logdir, "accuracy", mode="max", split="valid", over="seed"))


if __name__ == "__main__":
    app.run(main)
