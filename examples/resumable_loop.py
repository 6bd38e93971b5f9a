"""A graph-mode epoch loop that can be killed and started again, and leaves one unbroken curve.

It stops early, halves the rate on a plateau, and keeps the test accuracy of its best epoch.
"""

import json
import os
from typing import Any

import digits
import tensorflow as tf
from absl import app, flags

import scoped_summary as ss
from scoped_summary import stats
from scoped_summary.loop import Best, Meter

LOGDIR = flags.DEFINE_string("logdir", "runs/resumable", "For the logs and the checkpoints.")
EPOCHS = flags.DEFINE_integer("epochs", 60, "The most epochs to train for.")

v1 = tf.compat.v1


class Model:
    def __init__(self) -> None:
        self.summary = summary = ss.ScopedSummary()
        self.images = v1.placeholder(tf.float32, [None, digits.PIXELS])
        self.labels = v1.placeholder(tf.int64, [None])
        self.rate = v1.placeholder_with_default(0.0, [])

        layer, parameters = self.images, {}
        for name, width in (("hidden", 64), ("output", digits.CLASSES)):
            kernel = tf.Variable(tf.random.normal([layer.shape[-1], width], stddev=0.1))
            bias = tf.Variable(tf.zeros([width]))
            parameters |= {f"{name}/kernel": kernel, f"{name}/bias": bias}
            layer = layer @ kernel + bias
            layer = tf.nn.relu(layer) if name == "hidden" else layer
            stats.activation(summary, name, layer)

        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(self.labels, layer))
        is_right = tf.cast(tf.equal(tf.argmax(layer, axis=1), self.labels), tf.float32)
        self.metrics = {"loss": loss, "accuracy": tf.reduce_mean(is_right)}
        gradients = tf.gradients(loss, list(parameters.values()))
        stats.model(summary, parameters, gradients)
        self.train_op = v1.train.AdamOptimizer(self.rate).apply_gradients(
            zip(gradients, parameters.values(), strict=True)
        )

    def feed(self, split: digits.Split) -> dict[tf.Tensor, Any]:
        return {self.images: split.images, self.labels: split.labels}


def train(session: Any, writer: ss.Writer) -> Best:
    model, run = Model(), writer.run()
    statistics = model.summary.collect()
    splits = dict(zip(("train", "valid", "test"), digits.load(), strict=True))
    epoch, rate = 0, 0.02
    plateau, best = Best("min", patience=2), Best("min", patience=6)

    # The loop's state rides in the checkpoint, so the two can never disagree.
    saved_state = tf.Variable("")
    saver = v1.train.Saver(max_to_keep=2, save_relative_paths=True)
    if checkpoint := tf.train.latest_checkpoint(LOGDIR.value):
        saver.restore(session, checkpoint)
        epoch, rate, plateau_state, best_state = json.loads(session.run(saved_state))
        plateau.load_state_dict(plateau_state)
        best.load_state_dict(best_state)
    else:
        session.run(v1.global_variables_initializer())
        run.add_graph(session.graph)
    run.resume(epoch + 1)

    while epoch < EPOCHS.value and not best.stalled:
        epoch += 1
        means = {}
        for name, split in splits.items():
            meter = Meter(run.split(name))
            fetches = [model.metrics, model.train_op if name == "train" else []]
            for batch in split.batches(64, seed=epoch):
                metrics, _ = session.run(fetches, {**model.feed(batch), model.rate: rate})
                meter.add(metrics, weight=len(batch.labels))
            means[name] = meter.write(epoch)
        writer.write(session.run(statistics, model.feed(splits["train"])), epoch, split="train")

        if best.update(means["valid"]["loss"], epoch):
            run.split("test").scalar("accuracy_at_best", means["test"]["accuracy"], epoch)
        run.scalars({"learning_rate": rate, "best_loss": best.value}, epoch)
        plateau.update(means["valid"]["loss"], epoch)
        if plateau.stalled:
            rate /= 2
            plateau.reset_patience()

        writer.flush()  # Before the checkpoint, so that the logs never lag behind it.
        state = json.dumps([epoch, rate, plateau.state_dict(), best.state_dict()])
        session.run(saved_state.initializer, {saved_state.initial_value: state})
        saver.save(session, os.path.join(LOGDIR.value, "model"), epoch, write_meta_graph=False)
        print(f"epoch {epoch}: valid loss {means['valid']['loss']:.4f}", flush=True)
    return best


def main(_: list[str]) -> None:
    with tf.Graph().as_default(), v1.Session() as session, ss.Writer(LOGDIR.value) as writer:
        v1.set_random_seed(0)
        best = train(session, writer)
    print(f"The best valid loss was {best.value:.4f}, at epoch {best.step}.")


if __name__ == "__main__":
    app.run(main)
