"""Making a study, guessing and comparing, against the time that 0.2 takes to read the events."""

import pathlib
import statistics
import tempfile

import harness
import numpy as np

import scoped_summary as ss

SEEDS, ROUNDS = 5, 5
READ = "logs = ss.read({!r})"
COMPARE = "ss.compare(logs, 'loss', mode='min', over='seed')"
ALL = "study = ss.Study(logs, over='seed'); str(study); ss.compare(study, 'loss', mode='min')"


def write(logdir, candidates, *, side_files):
    random = np.random.default_rng(0)
    with ss.Writer(logdir) as writer:
        for candidate, seed in np.ndindex(candidates, SEEDS):
            name = f"version_{SEEDS * candidate + seed}"
            writer.run(name).series("loss", random.normal(size=100), range(100))
            settings = {"width": candidate, "seed": seed, "lr": 0.001, "optimizer": "adam"}
            if side_files:
                path = pathlib.Path(logdir, name, "hparams.yaml")
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
            else:
                writer.run(name).hparams(settings)


def measure(logdir, code, released):
    """Returns the median seconds and peak MB of 0.2's reading, and of some code after ours."""
    read, setup = READ.format(logdir), f"{READ.format(logdir)}; import scipy.special"
    rounds = [
        (*harness.in_fresh_process(read, released), *harness.in_fresh_process(code, setup=setup))
        for _ in range(ROUNDS)
    ]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


if __name__ == "__main__":
    with harness.release() as package:
        for title, work, count, has_side_files in (
            ("study, guess and compare, with side files", ALL, 200, True),
            ("study, guess and compare, with side files", ALL, 2000, True),
            ("compare, with logged hyperparameters", COMPARE, 2000, False),
        ):
            with tempfile.TemporaryDirectory() as folder:
                write(folder, count, side_files=has_side_files)
                reading, their_peak, ours, our_peak = measure(folder, work, package)
            print(
                f"{count * SEEDS:,} runs, {title}: {ours:.2f} s, {ours / reading:.2f} times the "
                f"{reading:.2f} s of reading, and {our_peak - their_peak:.0f} MB more"
            )
        with tempfile.TemporaryDirectory() as folder:
            write(folder, 3, side_files=False)
            rank = ["rank", folder, "loss", "--min", "--over", "seed"]
            rivals = {
                "ours": lambda _: harness.command_seconds(rank),
                "0.2": lambda _: harness.command_seconds(rank, package),
            }
            harness.report("rank on 15 runs", harness.race(rivals, rounds=21))
