"""`rank` and `study` as whole commands, against the last release, and how they grow."""

import pathlib
import tempfile

import harness
import numpy as np

import scoped_summary as ss

SEEDS = 5
COMMANDS = {"rank": ["loss", "--min", "--over", "seed"], "study": []}


def write(logdir, candidates, kind):
    """Logs runs whose settings are in their names, their hyperparameters or their side files."""
    random = np.random.default_rng(0)
    with ss.Writer(logdir) as writer:
        for candidate, seed in np.ndindex(candidates, SEEDS):
            name = f"version_{SEEDS * candidate + seed}"
            settings = {"width": candidate, "seed": seed, "lr": 0.001, "optimizer": "adam"}
            if kind == "names":
                name = f"width={candidate}/seed={seed}"
            elif kind == "hyperparameters":
                writer.run(name).hparams(settings)
            else:
                path = pathlib.Path(logdir, name, "hparams.yaml")
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
            writer.run(name).series("loss", random.normal(size=100), range(100))


def race(title, arguments, released):
    harness.race_commands(title, arguments, {"ours": harness.ROOT, "0.3": released})


if __name__ == "__main__":
    with harness.release() as package:
        for kind in ("names", "hyperparameters", "side files"):
            with tempfile.TemporaryDirectory() as folder:
                write(folder, 1000, kind)
                for command, flags in COMMANDS.items():
                    race(
                        f"{command} on 5,000 runs, with {kind}", [command, folder, *flags], package
                    )
        for count in (3, 200, 2000):
            with tempfile.TemporaryDirectory() as folder:
                write(folder, count, "names")
                race(f"study on {count * SEEDS:,} runs", ["study", folder], package)
