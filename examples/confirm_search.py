"""Runs a random search, and then confirms its best trials with fresh seeds.

The best trial of a search is partly the luckiest. Each verdict says which trials to repeat, and how
often. The loop stops once one wins, or is within a margin of the best.
"""

import collections
import time

import digits
import numpy as np
from absl import app, flags
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

import scoped_summary as ss

LOGDIR = flags.DEFINE_string("logdir", None, "An empty folder. By default, a new one in runs/.")

TRIALS, EPOCHS, MOST_ROUNDS = 16, 8, 4
# A difference in validation loss that would not matter.
MARGIN = 0.01


def train(run: ss.Run, settings: dict[str, float], seed: int) -> None:
    training, valid, _ = digits.load()
    model = MLPClassifier(
        (settings["width"],), learning_rate_init=settings["rate"], batch_size=64, random_state=seed
    )
    run.hparams(settings)
    for epoch in range(1, EPOCHS + 1):
        model.partial_fit(*training, classes=range(digits.CLASSES))
        run.scalar("loss", log_loss(valid.labels, model.predict_proba(valid.images)), epoch)
    run.finish()


def main(_: list[str]) -> None:
    logdir = LOGDIR.value or time.strftime("runs/search-%Y%m%d-%H%M%S")
    random = np.random.default_rng(0)
    trials = {
        f"trial{number}": {
            "width": int(random.integers(4, 129)),
            "rate": 10 ** random.uniform(-3.5, 0),
        }
        for number in range(TRIALS)
    }
    writer, seeds_used = ss.Writer(logdir), collections.Counter[str]()
    for name, settings in trials.items():
        train(writer.run(name), settings, seed=0)
    verdict = ss.compare(logdir, "loss", mode="min")

    for round_number in range(MOST_ROUNDS):
        print(f"{verdict.sentence}\n{verdict.advice}\n")
        for name, count in verdict.more.items():
            for _ in range(count):
                seeds_used[name] += 1
                train(writer.run(f"{name}/seed={seeds_used[name]}"), trials[name], seeds_used[name])
        # Each round is another look, which the saved study keeps count of.
        ss.Study(logdir, over="seed").save("loss", mode="min", margin=MARGIN, looks=2**round_number)
        verdict = ss.compare(logdir)
        if verdict.is_settled:
            break
    print(verdict)


if __name__ == "__main__":
    app.run(main)
