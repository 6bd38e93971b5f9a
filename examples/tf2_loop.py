"""A custom TensorFlow 2 loop: one XLA-compiled step function trains several candidates."""

import digits
import tensorflow as tf
from absl import app, flags

import scoped_summary as ss

LOGDIR = flags.DEFINE_string("logdir", "runs/tf2", "Where to log.")


@tf.function(jit_compile=True)
def train_step(
    summary: ss.ScopedSummary, kernel: tf.Variable, rate: float, batch: digits.Split
) -> object:
    with tf.GradientTape() as tape:
        logits = batch.images @ kernel
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(batch.labels, logits))
    kernel.assign_sub(rate * tape.gradient(loss, kernel))
    summary.scalar("loss", loss)
    with summary.capture():  # Code that knows only tf.summary lands in the scope too.
        tf.summary.histogram("kernel", kernel)
    return summary.collect()


def main(_: list[str]) -> None:
    train, _valid, _test = digits.load()
    batches = [batch for epoch in range(5) for batch in train.batches(100, seed=epoch)]
    with ss.Writer(LOGDIR.value) as writer:
        for rate in (0.03, 0.3, 1.0):
            summary = ss.ScopedSummary(f"rate={rate}")
            kernel = tf.Variable(tf.zeros([digits.PIXELS, digits.CLASSES]))
            for step, batch in enumerate(batches):
                writer.write(train_step(summary, kernel, rate, batch), step)
    print("Lowest loss:", ss.read(LOGDIR.value).leaderboard("loss", mode="min")[0].run)


if __name__ == "__main__":
    app.run(main)
