"""Times rivals in turn, so that the machine's moods affect them alike."""

import contextlib
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

ROOT = pathlib.Path(__file__).resolve().parent.parent


def race(rivals, rounds=5):
    """Returns each rival's median seconds. A rival is called with an empty folder.

    It may return the seconds that count, to leave its own set-up out.
    """
    times = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                counted = rival(folder)
                times[name].append(counted or time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def report(title, seconds, per=1, unit="ms"):
    """Prints each rival's time for one of `per` items, and its ratio to ours."""
    print(f"\n{title}")
    scale = {"s": 1, "ms": 1e3, "us": 1e6}[unit] / per
    for name, taken in seconds.items():
        print(f"  {name:34}{taken * scale:10.2f} {unit}{taken / seconds['ours']:9.2f}x")


@contextlib.contextmanager
def release(commit="0d5eb7e"):
    """Gives a folder that holds an earlier release's package, from this clone's history."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "scoped_summary"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        yield folder


def command_cost(arguments, package=ROOT):
    """Returns the command's seconds and peak MB, as the package in some folder has it."""
    program = (
        "import atexit, runpy\n"
        "peak = lambda: open('/proc/self/status').read().split('VmHWM:')[1].split()[0]\n"
        "atexit.register(lambda: print(peak()))\n"
        "runpy.run_module('scoped_summary', run_name='__main__')"
    )
    start = time.perf_counter()
    command = [sys.executable, "-c", program, *map(str, arguments)]
    output = subprocess.run(command, cwd=package, check=True, capture_output=True).stdout
    return time.perf_counter() - start, int(output.split()[-1]) * 1024 / 1e6


def race_commands(title, arguments, packages, rounds=5):
    """Prints the median seconds and peak MB of one command, for each of some packages."""
    costs = {name: [] for name in packages}
    for _ in range(rounds):
        for name, package in packages.items():
            costs[name].append(command_cost(arguments, package))
    seconds = {name: statistics.median(cost[0] for cost in own) for name, own in costs.items()}
    report(title, seconds, unit="s")
    peaks = (f"{name} {max(cost[1] for cost in own):.0f} MB" for name, own in costs.items())
    print(f"  at the peak: {', '.join(peaks)}")


def in_fresh_process(code, package=ROOT, setup=""):
    """Runs code with `ss` and `np` imported. Returns its seconds and the peak MB."""
    program = (
        "import time, numpy as np, scoped_summary as ss\n"
        f"{setup}\nstart = time.perf_counter()\n{code}\n"
        "seconds = time.perf_counter() - start\n"
        # Unlike ru_maxrss, this does not inherit the parent's peak.
        "peak = open('/proc/self/status').read().split('VmHWM:')[1].split()[0]\n"
        "print(seconds, int(peak) * 1024 / 1e6)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=package)
    return tuple(map(float, output.split()[-2:]))
