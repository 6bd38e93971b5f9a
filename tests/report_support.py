"""A study of each kind that the page must fit, with the names and values that are hard to show."""

import itertools

import numpy as np

import scoped_summary as ss

STEPS = np.arange(1, 41) * 500
PERSIAN = "می\u200cخواهم"


def _curve(random, level):
    return level + 300 / STEPS + random.normal(0, 0.01, len(STEPS))


def repeats(logdir):
    random = np.random.default_rng(0)
    with ss.Writer(logdir) as writer:
        for number, seed in itertools.product(range(12), range(3)):
            run = writer.run(f"base_lr:0.{number + 1}/seed={seed}")
            run.hparams(
                {
                    "ema_decay": (0.99995, 0.99999)[number % 2],
                    "lr": 1e-5 * (1 + number % 4),
                    "model": ("bert-large-uncased", "bert-large-cased", "roberta")[number % 3],
                }
            )
            level = 0.3 + number / 50 + random.normal(0, 0.01)
            run.series("loss", _curve(random, level / 2), STEPS)
            run.scalar("size", 1e6 * (1 + number), 0)
            run.split("valid").series(
                "loss", _curve(random, level)[: 40 - 3 * seed], STEPS[: 40 - 3 * seed]
            )
            run.split("test").scalar("loss", level + 0.02, STEPS[-1])
            run.finish()
    return ["loss", "--min", "--split", "valid", "--over", "seed", "--at", "common"]


def baseline(logdir):
    return [*repeats(logdir), "--baseline", "base_lr:0.5", "--margin", "0.03", "--show", "size"]


def tasks(logdir):
    random = np.random.default_rng(0)
    with ss.Writer(logdir) as writer:
        for (env, size), method, seed in itertools.product(
            (("Ant-v4", 5000), ("Hopper-v4", 30), ("Walker2d-v4", -0.001)), range(4), range(4)
        ):
            run = writer.run(f"env={env}/{('ppo', 'sac', 'td3', 'ddpg')[method]}/seed={seed}")
            run.series(
                "return", size * (1 - _curve(random, method / 9 + random.normal(0, 0.04))), STEPS
            )
    return ["return", "--max", "--over", "seed", "--across", "env"]


def search(logdir):
    random = np.random.default_rng(0)
    with ss.Writer(logdir) as writer:
        for number in range(200):
            run, rate = writer.run(f"trial_{number}"), 10 ** random.uniform(-5, 0)
            run.hparams(
                {
                    "lr": rate,
                    "weight_decay": 0 if number % 5 == 0 else 10 ** random.uniform(-7, -1),
                    "clip": None if number % 3 else random.uniform(0.1, 5),
                    "width": int(random.integers(16, 600)),
                    "optimizer": ("adam", "sgd")[number % 2],
                }
            )
            level = 0.16 + 0.02 * (np.log10(rate) + 3) ** 2 + random.uniform(0, 0.03) + 18 * rate**2
            status = "pruned" if number % 4 == 1 else "failed" if number % 23 == 0 else "done"
            values = _curve(random, level)[: 40 if status == "done" else 5 + number % 20]
            values[20:] *= np.nan if rate > 0.7 else 1
            run.series("loss", values, STEPS[: len(values)])
            run.finish(status)
    return ["loss", "--min"]


def long_names(logdir):
    random = np.random.default_rng(0)
    with ss.Writer(logdir) as writer:
        for number, seed in itertools.product(range(6), range(2)):
            name = ("W" * 200 + str(number), PERSIAN, "学習率" * 12 + str(number))[
                number % 3
            ] + str(number)
            run = writer.run(f"{name}/seed={seed}")
            nested = {
                f"a_long_nested_key_number_{key}": f"{'value' * 9}{number}" for key in range(6)
            }
            run.hparams({"trainer": {"optimization": nested}})
            run.series(
                "a_very_long_name_of_a_scalar/" * 4 + "loss",
                1e-7 * _curve(random, 7527),
                STEPS * 10**6,
            )
    return ["a_very_long_name_of_a_scalar/" * 4 + "loss", "--min", "--over", "seed"]


KINDS = (repeats, baseline, tasks, search, long_names)
