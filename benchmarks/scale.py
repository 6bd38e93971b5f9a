"""100 and then 1,000 trials of 1,000 steps, written from two processes and ranked."""

import concurrent.futures
import multiprocessing
import pathlib
import resource
import tempfile
import time

import harness

import scoped_summary as ss

STEPS = 1000


def trial(run, number):
    with run:
        run.hparams({"number": number})
        for step in range(STEPS):
            run.scalars({"loss": number + 1 / (step + 1), "accuracy": step / STEPS}, step)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def search(folder, trials):
    start = time.perf_counter()
    context = multiprocessing.get_context("spawn")
    with ss.Writer(folder) as writer, concurrent.futures.ProcessPoolExecutor(2, context) as pool:
        runs = [writer.run(f"trial{number}") for number in range(trials)]
        worker_peak = max(pool.map(trial, runs, range(trials)))
    writing = time.perf_counter() - start

    ranking, ranking_peak = harness.in_fresh_process(
        f"logs = ss.read({folder!r})\n"
        "ranked = [each.hparams['number'] for each in logs.leaderboard('loss', mode='min')]\n"
        f"assert ranked == list(range({trials})) and not logs.problems\n"
        "points = sum(len(logs.scalars(run, tag)) for run in logs.runs for tag in logs.tags(run))\n"
        f"assert points == {2 * STEPS * trials}"
    )
    files = len(list(pathlib.Path(folder).glob("*/*")))
    print(
        f"{trials:5,} trials, {files:5,} files: written in {writing:5.2f} s ({worker_peak:.0f} MB "
        f"a worker), ranked in {ranking:5.2f} s ({ranking_peak:.0f} MB)"
    )


if __name__ == "__main__":
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as logdir:
            search(logdir, count)
