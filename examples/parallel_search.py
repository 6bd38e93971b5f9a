"""Trials in a process pool, each with a pickled `Run`. One diverges and one is killed.

The ranking is read from the logs, so it needs no result from any trial. The cautions name both.
"""

import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import digits
import numpy as np
from absl import app, flags

import scoped_summary as ss

LOGDIR = flags.DEFINE_string("logdir", None, "An empty folder or a URL. By default, one in runs/.")

EPOCHS = 30
TRIALS = {
    "slow": {"rate": 0.01, "decay": 0.0},
    "steady": {"rate": 0.1, "decay": 0.0},
    "fast": {"rate": 1.0, "decay": 0.0},
    "diverges": {"rate": 1.0, "decay": 50.0},
    "killed": {"rate": 0.3, "decay": 0.0},
}


def probabilities(images: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    logits = images @ kernel
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@np.errstate(all="ignore")
def trial(run: ss.Run, rate: float, decay: float, *, dies_at: int | None) -> None:
    train, valid, _ = digits.load()
    kernel = np.zeros([digits.PIXELS, digits.CLASSES], np.float32)
    with run:
        run.hparams({"rate": rate, "decay": decay})
        for epoch in range(1, EPOCHS + 1):
            for images, labels in train.batches(100, seed=epoch):
                errors = probabilities(images, kernel) - np.eye(digits.CLASSES)[labels]
                kernel -= rate * (images.T @ errors / len(labels) + decay * kernel)
            right = probabilities(valid.images, kernel)[np.arange(len(valid.labels)), valid.labels]
            run.split("valid").scalar("loss", -np.log(right).mean(), epoch)
            run.flush()
            if epoch == dies_at:  # As pre-emption or the out-of-memory killer would.
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        run.finish()


def run_in_pool(writer: ss.Writer, names: list[str]) -> None:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        futures = {
            name: pool.submit(
                trial, writer.run(name), **TRIALS[name], dies_at=5 if name == "killed" else None
            )
            for name in names
        }
        for name, future in futures.items():
            try:
                future.result()
            except BrokenProcessPool:
                print(f"Trial {name!r} lost its worker.")


def main(_: list[str]) -> None:
    logdir = LOGDIR.value or time.strftime("runs/parallel-%Y%m%d-%H%M%S")
    with ss.Writer(logdir) as writer:
        # A death takes the executor's other trials with it, so that one gets its own pool.
        run_in_pool(writer, [name for name in TRIALS if name != "killed"])
        run_in_pool(writer, ["killed"])
    for standing in ss.read(logdir).leaderboard("loss", mode="min", split="valid"):
        print(
            f"{standing.value:8.4f} at epoch {standing.step:2}  {standing.run:9}{standing.hparams}"
        )
    for caution in ss.compare(logdir, "loss", mode="min", split="valid").cautions:
        print(f"Caution: {caution}")


if __name__ == "__main__":
    app.run(main)
