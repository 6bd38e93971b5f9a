"""How often `compare` rules out a true best, and finds a clear gap. Then its cost at scale.

Each simulated study is written as real logs, with a tag for each of its repetitions.
"""

import itertools
import tempfile
import time
import tracemalloc

import numpy as np

import scoped_summary as ss

STUDIES = 1000
CLEAR_GAP = 5  # In standard deviations of the rivals' noise.
# Each has mean 0. The best's spread is scaled by the first number, and its rivals' is 1.
NOISE = {
    "equal": (1, lambda random, shape: random.normal(size=shape)),
    "steady best": (0.1, lambda random, shape: random.normal(size=shape)),
    "noisy best": (3, lambda random, shape: random.normal(size=shape)),
    "skewed": (1, lambda random, shape: random.exponential(size=shape) - 1),
}


def verdicts(values):
    """Takes (candidates, seeds, studies), and yields a verdict for each study."""
    tags = [f"loss{study}" for study in range(values.shape[-1])]
    with tempfile.TemporaryDirectory() as folder:
        with ss.Writer(folder) as writer:
            for candidate, seed in np.ndindex(values.shape[:2]):
                numbers = dict(zip(tags, values[candidate, seed].tolist(), strict=True))
                writer.run(f"c{candidate}/seed={seed}").scalars(numbers, 0)
        logs = ss.read(folder)
    return (ss.compare(logs, tag, mode="min", over="seed") for tag in tags)


def simulate():
    print(f"Of {STUDIES:,} studies: a best that ties with all is kept / a gap of {CLEAR_GAP} wins")
    print("| candidates | seeds | " + " | ".join(NOISE) + " |")
    random = np.random.default_rng(0)
    for candidates, seeds in itertools.product((2, 10, 50), (2, 3, 5, 10)):
        cells = []
        for spread, draw in NOISE.values():
            values = draw(random, (candidates, seeds, STUDIES))
            values[0] *= spread
            # A tie is the hardest case for keeping the best.
            kept = [
                any(c.name == "c0" and c.could_be_best for c in v.candidates)
                for v in verdicts(values)
            ]
            values[0] -= CLEAR_GAP
            found = [bool(v.winner) and v.winner.name == "c0" for v in verdicts(values)]
            cells.append(f"{np.mean(kept):.1%} / {np.mean(found):.0%}")
        print(f"| {candidates} | {seeds} | " + " | ".join(cells) + " |", flush=True)


def cost():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        with ss.Writer(folder) as writer:
            for candidate, seed in np.ndindex(2000, 5):
                run = writer.run(f"trial{5 * candidate + seed}")
                run.hparams({"width": candidate, "seed": seed})
                for step, value in enumerate(random.normal(size=100).tolist()):
                    run.scalar("loss", value, step)
        start = time.perf_counter()
        logs = ss.read(folder)
        read = time.perf_counter()
        ss.compare(logs, "loss", mode="min", over="seed")
        compared = time.perf_counter()
        tracemalloc.start()
        ss.compare(logs, "loss", mode="min", over="seed")
    print(
        f"10,000 runs in 2,000 candidates: read in {read - start:.2f} s, compared in "
        f"{compared - read:.2f} s and {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
    )
    tracemalloc.stop()


if __name__ == "__main__":
    cost()
    simulate()
