"""What the Compare tab costs: at TensorBoard's start, for a change of a control, and while idle."""

import contextlib
import itertools
import json
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request

import harness
import numpy as np

import scoped_summary as ss

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
WITHOUT_PLUGIN = """
from tensorboard import default, main
find = default._iter_entry_points
default._iter_entry_points = lambda group: [e for e in find(group) if e.name != "scoped_summary"]
main.run_main()
"""
WITH_PLUGIN = "from tensorboard import main; main.run_main()"


def write(logdir, candidates, tags, points):
    random, steps = np.random.default_rng(0), np.arange(1, points + 1)
    with ss.Writer(logdir) as writer:
        for candidate, seed, tag in np.ndindex(candidates, 5, tags):
            values = candidate / 50 + 9 / steps + random.normal(0, 0.02, points)
            writer.run(f"net{candidate}/seed={seed}").series(f"loss{tag}", values, steps)
    ss.Study(logdir, over="seed").save("loss0", mode="min")


@contextlib.contextmanager
def tensorboard(logdir, program=WITH_PLUGIN):
    """Gives the process and the tab's URL, once TensorBoard says that it is serving."""
    flags = ["--logdir", logdir, "--host", "127.0.0.1", "--port", "0", "--reload_interval", "0"]
    with subprocess.Popen(
        [sys.executable, "-c", program, *flags], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(
                filter(None, (re.search(r"(http\S+) \(Press", line) for line in process.stderr))
            )
            yield process, f"{url[1]}data/plugin/scoped_summary/"
        finally:
            process.kill()  # Just after its start, TensorBoard can hang on SIGTERM.


def start(logdir, program):
    began = time.perf_counter()
    with tensorboard(logdir, program):
        return time.perf_counter() - began


def timed(url):
    """Returns the seconds until a route's whole answer, after any first read."""
    began = time.perf_counter()
    while "is_reading" in json.load(OPENER.open(url)):
        pass
    return time.perf_counter() - began


def megabytes(process):
    status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def measure(logdir, polls):
    with tensorboard(logdir) as (process, url):
        timed(f"{url}poll")  # This imports the tab's code.
        time.sleep(10)  # TensorBoard's own loader is at work.
        first = timed(f"{url}verdict")
        timed(f"{url}view")
        windows = itertools.count(2)
        report = ["report", logdir, "-o", f"{logdir}/page.html"]
        rivals = {
            "ours": lambda _: timed(f"{url}view?window={next(windows)}"),
            "the other scalars, which follow": lambda _: timed(
                f"{url}others?window={next(windows)}"
            ),
            "the report command": lambda _: harness.command_cost(report)[0],
        }
        harness.report("a change of a control", harness.race(rivals))
        before, seconds = megabytes(process), []
        for _ in range(polls):
            time.sleep(0.21)  # Polls that come closer together share one look at the logdir.
            seconds.append(timed(f"{url}poll"))
        poll = statistics.median(seconds)
        print(f"A quiet poll takes {1000 * poll:.0f} ms, {poll / first:.1%} of the first read.")
        print(
            f"Over {polls:,} polls, memory goes from {before:.0f} to {megabytes(process):.0f} MB."
        )


if __name__ == "__main__":
    for candidates, tags, polls in ((20, 20, 20), (200, 3, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{5 * candidates:,} runs of {tags} tags and 1,000 points")
            write(folder, candidates, tags, 1000)
            measure(folder, polls)
    rivals = {
        "ours": lambda empty: start(empty, WITH_PLUGIN),
        "without the plugin": lambda empty: start(empty, WITHOUT_PLUGIN),
    }
    harness.report("starting TensorBoard", harness.race(rivals, rounds=7), unit="s")
