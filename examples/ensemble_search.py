"""Grows an ensemble on handwritten digits, in graph mode, and charts every candidate.

Each round trains several subnetworks side by side. From the second on, it also tries each in a
weighted ensemble with the winners of the rounds before. One model function serves them all. The
search is repeated with a few seeds, since one run cannot tell a better candidate from a luckier
one.
"""

import itertools
import pathlib
import shlex
import shutil
import sysconfig
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import digits
import numpy as np
import rich.progress
import tensorflow as tf
from absl import app, flags

import scoped_summary as ss

LOGDIR = flags.DEFINE_string("logdir", None, "An empty folder. By default, a new one in runs/.")
STEPS = flags.DEFINE_integer("steps", 240, "Training steps in each round.", lower_bound=1)
SEEDS = flags.DEFINE_integer("seeds", 5, "How often to repeat the search.", lower_bound=1)

v1 = tf.compat.v1
ROUNDS = (
    {"linear": (), "dnn_8": (8,), "dnn_16": (16,)},
    {"dnn_32": (32,), "dnn_128": (128,), "dnn_64x64": (64, 64)},
)
MIXTURE_PENALTY = 0.01
# A difference in validation loss that would not matter.
MARGIN = 0.03


class Candidate(NamedTuple):
    summary: ss.ScopedSummary
    logits: tf.Tensor
    train_op: tf.Operation


def subnetwork(
    images: tf.Tensor, widths: tuple[int, ...], summary: ss.ScopedSummary
) -> tuple[tf.Tensor, list[tf.Variable]]:
    """The model function. It knows nothing of the other candidates."""
    variables, layer = [], images
    for depth, width in enumerate((*widths, digits.CLASSES)):
        is_hidden = depth < len(widths)
        with tf.name_scope(f"hidden{depth + 1}" if is_hidden else "output"):
            inputs = layer.shape[-1]
            kernel = tf.Variable(tf.random.normal([inputs, width], stddev=inputs**-0.5))
            bias = tf.Variable(tf.zeros([width]))
            summary.histogram("kernel", kernel)
            layer = layer @ kernel + bias
            layer = tf.nn.relu(layer) if is_hidden else layer
        variables += [kernel, bias]
    return layer, variables


def ensemble(
    members: list[tf.Tensor], summary: ss.ScopedSummary
) -> tuple[tf.Tensor, list[tf.Variable]]:
    """Mixes its members' logits. Only the mixture weights learn from its loss."""
    weights = tf.Variable(tf.fill([len(members)], 1 / len(members)))
    for index in range(len(members)):
        summary.scalar(f"mixture_weight/member{index + 1}", weights[index])
    return tf.tensordot(weights, tf.stack(members), axes=1), [weights]


def head(
    images: tf.Tensor, labels: tf.Tensor, logits: tf.Tensor, summary: ss.ScopedSummary
) -> tf.Tensor:
    """Declares what subnetworks and ensembles have in common, and returns the loss."""
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    is_right = tf.equal(tf.argmax(logits, axis=1), labels)
    summary.scalar("loss", loss, description="Cross-entropy.")
    summary.scalar("accuracy", tf.reduce_mean(tf.cast(is_right, tf.float32)))
    summary.image("misclassified", tf.reshape(images[~is_right], [-1, 8, 8, 1]))
    return loss


class Search:
    """One graph, which grows by a round of candidates at a time."""

    def __init__(self, session: Any, writer: ss.Writer, seed: int) -> None:
        self.session, self.writer, self.seed = session, writer, seed
        self.images = v1.placeholder(tf.float32, [None, digits.PIXELS])
        self.labels = v1.placeholder(tf.int64, [None])
        self.train, self.valid, self.test = digits.load()
        self.members: list[tf.Tensor] = []

    def run_round(self, number: int, architectures: dict[str, tuple[int, ...]]) -> None:
        earlier = set(v1.global_variables())
        subnetworks, ensembles = [], []
        for name, widths in architectures.items():
            subnetworks.append(
                alone := self.add(f"round{number}", name, subnetwork, self.images, widths)
            )
            self.run_of(alone).hparams({"widths": list(widths), "members": 1})
            if self.members:  # An ensemble of one would be that subnetwork under another name.
                members = [*self.members, alone.logits]
                ensembles.append(self.add(f"round{number}", f"ensemble+{name}", ensemble, members))
                self.run_of(ensembles[-1]).hparams(
                    {"widths": list(widths), "members": len(members)}
                )
        self.session.run([v.initializer for v in v1.global_variables() if v not in earlier])

        self.fit(subnetworks + ensembles, number)
        for candidate in subnetworks + ensembles:
            self.run_of(candidate).finish()
        rivals = [candidate.logits for candidate in ensembles or subnetworks]
        predictions = np.argmax(self.session.run(rivals, self.feed(self.valid)), axis=-1)
        accuracies = np.mean(predictions == self.valid.labels, axis=1)
        self.members.append(subnetworks[accuracies.argmax()].logits)

    def run_of(self, candidate: Candidate) -> ss.Run:
        return self.writer.run(candidate.summary.scope, candidate.summary.namespace)

    def add(self, namespace: str, scope: str, build: Any, *arguments: Any) -> Candidate:
        summary = ss.ScopedSummary(f"{scope}/seed={self.seed}", namespace=namespace)
        # Its own name scope keeps TensorFlow from numbering "hidden1", and current_scope()
        # keeps that name scope out of the tags.
        with tf.name_scope("candidate"), summary.current_scope():
            logits, variables = build(*arguments, summary)
            loss = head(self.images, self.labels, logits, summary)
            if build is ensemble:
                loss += MIXTURE_PENALTY * tf.reduce_sum(tf.abs(variables[0]))
            train_op = v1.train.AdamOptimizer(0.005).minimize(loss, var_list=variables)
        return Candidate(summary, logits, train_op)

    def fit(self, candidates: list[Candidate], number: int) -> None:
        train_ops = [each.train_op for each in candidates]
        summaries = [each.summary for each in candidates]
        on_train = ss.collect(summaries, only=["loss", "accuracy", "mixture*", "*/kernel"])
        on_valid = ss.collect(summaries, only=["loss", "accuracy", "misclassified"])
        on_test = ss.collect(summaries, only=["loss", "accuracy"])
        steps = range(1, STEPS.value + 1)
        for step, batch in zip(
            rich.progress.track(steps, f"Seed {self.seed}, round {number}"),
            self.batches(),
            strict=False,
        ):
            self.session.run(train_ops, self.feed(batch))
            if step % 20 == 0 or step == steps[-1]:
                self.writer.write(
                    self.session.run(on_train, self.feed(self.train)), step, split="train"
                )
                self.writer.write(
                    self.session.run(on_valid, self.feed(self.valid)), step, split="valid"
                )
        self.writer.write(self.session.run(on_test, self.feed(self.test)), steps[-1], split="test")

    def batches(self) -> Iterator[digits.Split]:
        for epoch in itertools.count():
            yield from self.train.batches(64, seed=1000 * self.seed + epoch)

    def feed(self, split: digits.Split) -> dict[tf.Tensor, np.ndarray]:
        return {self.images: split.images, self.labels: split.labels}


def main(_: list[str]) -> None:
    logdir = pathlib.Path(LOGDIR.value or time.strftime("runs/digits-%Y%m%d-%H%M%S"))
    # Said once, here, so that neither TensorBoard nor any command has to ask.
    question = {"split": "valid", "margin": MARGIN, "show": "accuracy", "show_split": "test"}
    ss.Study(logdir, over="seed", across=False).save("loss", mode="min", **question)
    with ss.Writer(logdir) as writer:
        for seed in range(SEEDS.value):
            with tf.Graph().as_default(), v1.Session() as session:
                v1.set_random_seed(seed)
                search = Search(session, writer, seed)
                for number, architectures in enumerate(ROUNDS, start=1):
                    search.run_round(number, architectures)

    report = logdir / "report.html"
    verdict = ss.report.write(logdir, path=report)
    print(f"\nSelected on validation loss, with the accuracy on the test set:\n\n{verdict}")
    print(f"\nA page to send is in:\n  {report}")
    # Under `make demo`, it is in a virtual environment that is not on the path.
    viewer = shutil.which("tensorboard", path=sysconfig.get_path("scripts")) or "tensorboard"
    print("\nTo see the curves beside the verdict, run this and open the Compare tab:")
    print(f"  {shlex.join([viewer, '--logdir', str(logdir)])}")


if __name__ == "__main__":
    app.run(main)
