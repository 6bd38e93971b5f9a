"""Whether folds, logging, divergence or following the advice can make a false winner.

`verdict.py` prints this table last. The cells about logging and searches go through `compare` on
event files, and the others through the function that judges its values.
"""

import itertools
import math
import tempfile
import zlib

import harness  # noqa: F401 - it quiets TensorFlow.
import joblib
import numpy as np
from sklearn import linear_model, model_selection, neighbors, tree

import scoped_summary as ss
from scoped_summary.analysis import Question
from scoped_summary.analysis.deciding import judging
from scoped_summary.analysis.deciding.entrants import Entrant

STUDIES, LOGGED_STUDIES, FOLDS = 2000, 500, 5
LEARNERS = {
    "logistic regression": linear_model.LogisticRegression,
    "a decision tree": lambda: tree.DecisionTreeClassifier(max_depth=4, random_state=0),
    "one nearest neighbour": lambda: neighbors.KNeighborsClassifier(1),
}


def judge(rows, folds=0, **question):
    entrants = []
    for number, row in enumerate(rows):
        runs = [f"{number}/{place}" for place in range(len(row))]
        repeats = [(str(place),) for place in range(len(row))]
        values, steps = list(map(float, row)), [0] * len(row)
        entrants.append(Entrant(str(number), runs, values, steps, repeats, {}, {}, {}, folds=folds))
    return judging.judge(entrants, Question("loss", "min", **question))


def winner_of(verdict):
    return verdict.winner and verdict.winner.name


def with_folds(random, learner):
    """The same learner on two sets of features that are equally telling, of a fresh data set."""
    labels = random.integers(0, 2, 200)
    features = random.normal(size=(2, 200, 5)) + 0.5 * labels[:, None]
    splitter = model_selection.RepeatedKFold(
        n_splits=FOLDS, n_repeats=10, random_state=random.integers(2**31)
    )
    errors = np.transpose(
        [
            [
                np.mean(
                    LEARNERS[learner]().fit(x[train], labels[train]).predict(x[test])
                    != labels[test]
                )
                for x in features
            ]
            for train, test in splitter.split(labels)
        ]
    )
    return [
        bool(judge(errors[:, : FOLDS * repeats], FOLDS, paired=paired).winner)
        for paired in (False, True)
        for repeats in (1, 3, 10)
    ]


def evaluating_more_often(random, lead):
    with tempfile.TemporaryDirectory() as logdir:
        with ss.Writer(logdir) as writer:
            for (name, every), seed in itertools.product(
                (("often", 10), ("seldom", 100)), range(5)
            ):
                steps = np.arange(every, 1001, every)
                level = 1 - lead * (name == "seldom") + random.normal(0, 0.02)
                values = level + 20 / steps + random.normal(0, 0.05, len(steps))
                writer.run(f"{name}/seed={seed}").series("loss", values, steps)
        winner = winner_of(ss.compare(logdir, "loss", mode="min", over="seed", by="best"))
    return winner == "seldom" if lead else bool(winner)


def diverging(random):
    def false_winner(seeds):
        rows = random.normal(size=(2, seeds))
        return bool(judge(np.where(random.random(rows.shape) < 0.1, np.nan, rows)).winner)

    return list(map(false_winner, (2, 3, 5, 10)))


def one_stray_nan(random):
    rows = random.normal(size=(2, 5)) + np.array([[0], [5]])
    rows[0, 0] = np.nan
    return winner_of(judge(rows)) == "0"


def steady_against_wild(random):
    return bool(judge(random.normal(0.02, [[0.002], [1]], (2, 2))).winner)


def following_advice(random):
    """Runs `more` and doubles `looks`, until it is settled or has been asked five times."""
    rows = [list(row) for row in random.normal(size=(2, 3))]
    for look in range(5):
        verdict = judge(rows, looks=2**look)
        if verdict.is_settled or not verdict.is_worth_running:
            break
        for name, count in verdict.more.items():
            rows[int(name)] += list(random.normal(size=count))
    return bool(verdict.winner)


def regrets(random):
    """Returns the regret that was forecast for close candidates, and the one that followed."""
    means = np.array([0, 0.3, 0.6])
    rows = [list(row) for row in random.normal(means[:, None], 1, (3, 3))]
    before = judge(rows)
    for name, count in before.more.items():
        rows[int(name)] += list(random.normal(means[int(name)], 1, count))
    return (before.regret_after, judge(rows, looks=2).regret) if before.more else (math.nan,) * 2


def search(random, spread):
    """Returns whether a search's confirmation named a winner, and whether its interval covers."""
    means = {f"t{number}": mean for number, mean in enumerate(random.normal(0, spread, 100))}
    seeds = {name: itertools.count(1) for name in means}
    with tempfile.TemporaryDirectory() as logdir, ss.Writer(logdir) as writer:
        for name, mean in means.items():
            writer.run(name).scalar("loss", random.normal(mean), 0)
        writer.flush()
        logs = ss.read(logdir)
        verdict = ss.compare(logs, "loss", mode="min")
        for look in range(3):
            for name, count in verdict.more.items():
                for _ in range(count):
                    run = writer.run(f"{name}/seed={next(seeds[name])}")
                    run.scalar("loss", random.normal(means[name]), 0)
            writer.flush()
            logs.refresh()
            verdict = ss.compare(logs, "loss", mode="min", over="seed", looks=2**look)
            if winner := verdict.winner:
                return winner.low <= means[winner.name] <= winner.high
    return math.nan


def results(trial, count, *arguments):
    seeds = np.random.SeedSequence(zlib.crc32(repr((trial.__name__, arguments)).encode())).spawn(
        count
    )
    jobs = (joblib.delayed(trial)(np.random.default_rng(seed), *arguments) for seed in seeds)
    return np.array(joblib.Parallel(-1)(jobs), float).reshape(count, -1)


def print_row(title, outcomes):
    counted = outcomes[~np.isnan(outcomes).any(axis=1)]
    shares = ", ".join(f"{100 * share:.1f}" for share in counted.mean(axis=0))
    print(f"| {title} | {shares} | {len(counted):,} |", flush=True)


def main():
    print("\n| what happens | how often, in % | studies |\n| --- | --- | --- |")
    for learner in LEARNERS:
        title = f"a false winner with {learner}: 1, 3 and 10 repeats of folds, then paired"
        print_row(title, results(with_folds, LOGGED_STUDIES, learner))
    for title, *trial in (
        (
            "a false winner, if one evaluates ten times as often",
            evaluating_more_often,
            LOGGED_STUDIES,
            0,
        ),
        ("a false winner, if seeds diverge: 2, 3, 5 and 10 seeds", diverging, STUDIES),
        ("a false winner, steady against wild", steady_against_wild, STUDIES),
        ("a false winner, following the advice five times", following_advice, STUDIES),
        (
            "the better one wins, though it evaluates less often",
            evaluating_more_often,
            LOGGED_STUDIES,
            0.15,
        ),
        ("the better one wins, despite one NaN", one_stray_nan, STUDIES),
        ("a search's winner is covered, if trials differ by one noise", search, LOGGED_STUDIES, 1),
        ("the same, if they differ by three", search, LOGGED_STUDIES, 3),
    ):
        print_row(title, results(*trial))
    forecast, followed = np.nanmedian(results(regrets, STUDIES), axis=0)
    print(
        f"\nThe median regret_after is {forecast:.2f}, and the median that follows {followed:.2f}."
    )


if __name__ == "__main__":
    main()
