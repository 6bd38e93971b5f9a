"""Races ten small networks, and gives more seeds only to those that could still matter.

Each look at the logs says which candidates need how many more repeats. The loop stops once the
leader is within a margin of the best. A fixed design would give every candidate as many seeds as
the closest rivals needed.
"""

import collections
import itertools
import time

import digits
import joblib
from absl import app, flags
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

import scoped_summary as ss

LOGDIR = flags.DEFINE_string("logdir", None, "An empty folder. By default, a new one in runs/.")
MARGIN = flags.DEFINE_float("margin", 0.02, "A difference in loss that does not matter.")

SETTINGS = {
    f"width={width},rate={rate}": (width, rate)
    for width, rate in itertools.product((16, 64), (0.001, 0.003, 0.01, 0.03, 0.2))
}
EPOCHS, FIRST_SEEDS, LOOKS = 12, 3, 5


def train(run: ss.Run, width: int, rate: float, seed: int) -> None:
    training, valid, _ = digits.load()
    model = MLPClassifier((width,), learning_rate_init=rate, batch_size=64, random_state=seed)
    with run:
        for epoch in range(1, EPOCHS + 1):
            model.partial_fit(*training, classes=range(digits.CLASSES))
            run.scalar("loss", log_loss(valid.labels, model.predict_proba(valid.images)), epoch)
        run.finish()


def main(_: list[str]) -> None:
    logdir = LOGDIR.value or time.strftime("runs/race-%Y%m%d-%H%M%S")
    seeds: collections.Counter[str] = collections.Counter()
    more = dict.fromkeys(SETTINGS, FIRST_SEEDS)
    with ss.Writer(logdir) as writer, joblib.Parallel(n_jobs=-1) as parallel:
        for look in range(1, LOOKS + 1):
            parallel(
                joblib.delayed(train)(writer.run(f"{name}/seed={seed}"), *SETTINGS[name], seed)
                for name, count in more.items()
                for seed in range(seeds[name], seeds[name] + count)
            )
            seeds.update(more)
            verdict = ss.compare(
                logdir, "loss", mode="min", over="seed", margin=MARGIN.value, looks=LOOKS
            )
            print(f"Look {look}, after {seeds.total()} runs: {verdict.advice}")
            if verdict.is_settled:
                break
            more = verdict.more

    most = max(seeds.values())
    print(f"\n{verdict}\n")
    print(f"This took {seeds.total()} runs. With {most} seeds for all, it would take ", end="")
    print(f"{most * len(SETTINGS)}.")


if __name__ == "__main__":
    app.run(main)
