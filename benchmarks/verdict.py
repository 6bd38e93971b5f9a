"""How often each rule is right, on simulated noise and on real seeds. It prints Markdown tables.

The studies go through the pure module that `compare` uses. Lower is better throughout, and every
cell reads "welch / stepwise". The last table, from `fairness.py`, is about how runs were logged.
"""

import itertools
import sys
import warnings
import zlib

import fairness
import harness
import joblib
import numpy as np
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from scoped_summary.analysis.deciding import overall, rule
from scoped_summary.analysis.deciding.entrants import Entrant

sys.path.insert(0, str(harness.ROOT / "examples"))
import digits

STUDIES, ALPHA, LOOKS, REAL_SEEDS = 2000, 0.05, 5, 100
SIZES = list(itertools.product((2, 10, 50), (2, 3, 5, 10)))
METHODS = ("welch", "stepwise")


def normal(random, shape):
    return random.normal(size=shape)


def skewed(random, shape):
    return random.exponential(size=shape) - 1


def first_scaled(factor, draw):
    return lambda random, shape: draw(random, shape) * np.r_[factor, np.ones(shape[0] - 1)][:, None]


# Each takes (candidates, seeds), and has mean 0. The first candidate is the best, or the baseline.
NOISE = {
    "equal": normal,
    "steady best": first_scaled(0.1, normal),
    "noisy best": first_scaled(3, normal),
    "unequal": lambda random, shape: (
        normal(random, shape) * random.lognormal(0, 0.7, (shape[0], 1))
    ),
    "skewed": skewed,
    "skewed the other way": lambda random, shape: -skewed(random, shape),
    "heavy tails": lambda random, shape: random.standard_t(3, shape) / np.sqrt(3),
    "steady best and skewed": first_scaled(0.1, skewed),
}


def samples_of(rows, form="mean"):
    if form == "iqm" or not isinstance(rows, np.ndarray):
        columns = np.array([rule.summarize(list(row), trim=form == "iqm") for row in rows]).T
        return rule.Samples(*columns)
    sizes = np.full(len(rows), float(rows.shape[1]))
    return rule.Samples(
        rows.mean(1), rows.std(1, ddof=1), sizes, rows if form == "paired" else None
    )


def judge(rows, method, form="mean", alpha=ALPHA, ideal=None):
    """Returns the candidates that are still in, best first, and by how much each could lead."""
    samples = samples_of(rows, form)
    order = np.argsort(samples.means, kind="stable")
    samples = samples.take(order)
    if method == "welch":
        ruling = rule.welch(samples, alpha / (len(order) - 1))
    else:
        ruling = rule.stepwise(samples, alpha)
        if ideal is not None:
            ruling = rule.with_ideal(ruling, samples, [rows[i] - ideal for i in order], alpha)
    return order[~ruling.is_out], ruling.leads[~ruling.is_out]


def shares(trial, key):
    """Runs a trial for each rule on the same studies, and returns its mean results."""
    results = []
    for method in METHODS:
        random = np.random.default_rng(zlib.crc32(repr(key).encode()))
        results.append(np.mean([trial(random, method) for _ in range(STUDIES)], axis=0))
    return results


def kept(noise, count, seeds, form="mean"):
    """The best only just leads: all its rivals, or two of them. The harder case counts."""

    def with_gaps(gaps):
        def trial(random, method):
            return 0 in judge(NOISE[noise](random, (count, seeds)) + gaps, method, form)[0]

        return shares(trial, (noise, count, seeds))

    others_behind = np.where(np.arange(count) < 3, 0, 8)[:, None]
    return np.minimum(with_gaps(0), with_gaps(others_behind)) if count > 3 else with_gaps(0)


def wins(noise, count, seeds, form="mean", lead=5):
    def trial(random, method):
        rows = NOISE[noise](random, (count, seeds)) + lead * (np.arange(count) > 0)[:, None]
        return judge(rows, method, form)[0].tolist() == [0]

    return shares(trial, (noise, count, seeds))


def false_winner(noise, count, seeds):
    def trial(random, method):
        return len(judge(NOISE[noise](random, (count, seeds)), method)[0]) == 1

    return shares(trial, (noise, count, seeds))


def regret_holds(noise, count, seeds):
    """Follows `more` with a margin of half a sigma. The regret must hold at every look."""

    def trial(random, method):
        means = np.r_[0, random.uniform(0, 3, count - 1)]
        pool = NOISE[noise](random, (count, seeds << LOOKS)) + means[:, None]
        sizes = np.full(count, seeds)
        for _ in range(LOOKS):
            rows = [row[:size] for row, size in zip(pool, sizes, strict=True)]
            left, leads = judge(rows, method, alpha=ALPHA / LOOKS)
            regret = 0 if len(left) == 1 else leads.max()
            if means[left[0]] > regret or regret <= 0.5:
                return means[left[0]] <= regret
            sizes[left[~(leads <= 0.5) | (left == left[0])]] *= 2
        return True

    return shares(trial, (noise, count, seeds))


def baseline_covers(noise, count, seeds):
    def trial(random, method):
        means = np.r_[0, random.choice([0, 0, 2, -2], count - 1)]
        samples = samples_of(NOISE[noise](random, (count, seeds)) + means[:, None])
        order = np.r_[0, 1 + np.argsort(samples.means[1:])]
        found = rule.against_baseline(samples.take(order), ALPHA, is_plain=method == "welch")
        return (abs(found.values - means[order[1:]]) <= found.half_widths).all()

    return shares(trial, (noise, count, seeds))


def tasks_cover(noise, count, seeds):
    """The first of three candidates, over `count` tasks on their default scales."""

    def trial(random, _):
        means, units = random.normal(0, 2, (count, 3)), 10 ** random.uniform(0, 3, count)
        runs, repeats = list(map(str, range(seeds))), [(str(seed),) for seed in range(seeds)]
        tasks = {
            str(task): [
                Entrant(str(number), runs, row.tolist(), [0] * seeds, repeats, {}, {}, {})
                for number, row in enumerate(
                    unit * (NOISE[noise](random, (3, seeds)) + own[:, None])
                )
            ]
            for task, (own, unit) in enumerate(zip(means, units, strict=True))
        }
        combined = overall.combine(tasks, {})
        lows, highs = np.array(list(combined.scales.values())).T
        truth = np.mean((units * means[:, 0] - lows) / (highs - lows))
        mean, std, size = rule.summarize(combined.entrants[0].values)
        return abs(mean - truth) <= rule.half_widths(np.array([std]), np.array([size]), 0.95)[0]

    return shares(trial, (noise, count, seeds))[:1]


def table(title, cell, sizes, noises=tuple(NOISE), rows="candidates", **options):
    jobs = (joblib.delayed(cell)(noise, *size, **options) for size in sizes for noise in noises)
    results = iter(joblib.Parallel(-1)(jobs))
    print(
        f"\n{title}\n\n| {rows} | seeds | {' | '.join(noises)} |\n{'| --- ' * (len(noises) + 2)}|"
    )
    for count, seeds in sizes:
        cells = (" / ".join(f"{100 * share:.1f}" for share in next(results)) for _ in noises)
        print(f"| {count} | {seeds} | {' | '.join(cells)} |", flush=True)


def train(width, rate, seed):
    training, valid, _ = digits.load()
    model = MLPClassifier(
        (width,), learning_rate_init=rate, batch_size=64, max_iter=10, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return log_loss(valid.labels, model.fit(*training).predict_proba(valid.images))


def real_seeds():
    settings = list(itertools.product((4, 16, 64, 128), (0.001, 0.01, 0.03, 0.1, 0.3)))
    jobs = (joblib.delayed(train)(*own, seed) for own in settings for seed in range(REAL_SEEDS))
    losses = np.reshape(joblib.Parallel(-1)(jobs), (len(settings), REAL_SEEDS))
    means = losses.mean(1)
    span = f"{means.min():.3f} to {means.max():.2f}"
    print(f"\nReal seeds: {len(settings)} settings, with mean losses from {span}\n")
    print(f"| seeds | best kept | candidates left | regret holds | mean regret |\n{'| --- ' * 5}|")
    for seeds in (2, 3, 5, 10):

        def trial(random, method, seeds=seeds):
            rows = np.take_along_axis(
                losses, random.integers(0, REAL_SEEDS, (len(settings), seeds)), 1
            )
            left, leads = judge(rows, method, ideal=0)
            return (
                means.argmin() in left,
                len(left),
                means[left[0]] - means.min() <= leads.max(),
                leads.max(),
            )

        old, new = shares(trial, seeds)
        print(
            f"| {seeds} | {100 * old[0]:.1f} / {100 * new[0]:.1f} | {old[1]:.1f} / {new[1]:.1f} ",
            end="",
        )
        print(f"| {100 * new[2]:.1f} | {new[3]:.3f} |")


if __name__ == "__main__":
    few, alike = (
        ("equal", "steady best", "skewed", "heavy tails"),
        ("equal", "skewed", "heavy tails"),
    )
    table("A true best is kept", kept, SIZES)
    table("A lead of five standard deviations wins", wins, SIZES, few)
    table("A lead of two standard deviations wins", wins, SIZES[:8], few, lead=2)
    table("Identical candidates have a winner", false_winner, SIZES[:8], alike)
    table(
        "The regret holds at each of five looks", regret_holds, [(2, 3), (10, 2), (10, 3), (50, 3)]
    )
    table("A baseline's intervals all cover", baseline_covers, SIZES)
    table(
        "The interval over tasks covers",
        tasks_cover,
        [(3, 2), (3, 3), (10, 3), (3, 5)],
        few,
        "tasks",
    )
    table("Paired: a true best is kept", kept, [(2, 3), (10, 3), (10, 5), (50, 3)], form="paired")
    table("iqm: a true best is kept", kept, [(2, 5), (10, 5), (10, 10), (50, 5)], form="iqm")
    for form in ("paired", "iqm"):
        table(f"{form}: a lead of five wins", wins, [(10, 5), (10, 10)], few, form=form)
    real_seeds()
    fairness.main()
