"""The report on 1,000 and 10,000 runs, and what `rank --watch` costs while nothing is logged."""

import os
import pathlib
import subprocess
import sys
import tempfile
import time

import harness
import numpy as np

import scoped_summary as ss

QUESTION = ("loss", "--min", "--split", "valid", "--over", "seed")
IDLE_SECS = 30


def write(logdir, candidates):
    random, steps = np.random.default_rng(0), np.arange(1, 1001)
    with ss.Writer(logdir) as writer:
        for candidate in range(candidates):
            settings = {"rate": 10 ** random.uniform(-4, -1), "width": 2 ** (candidate % 6)}
            floor = random.uniform(0.1, 1)
            for seed in range(5):
                run = writer.run(f"trial{candidate}/seed={seed}")
                run.hparams(settings)
                for target in (run, run.split("valid")):
                    for tag in ("loss", "error", "penalty"):
                        target.series(tag, floor + 9 / steps + random.normal(0, 0.02, 1000), steps)


def cpu_seconds(pid):
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def race_reports(title, folder, packages):
    page = pathlib.Path(folder, "page.html")
    harness.race_commands(title, ["report", folder, *QUESTION, "-o", page], packages, rounds=3)
    print(f"  the page has {page.stat().st_size / 1e6:.2f} MB")


def idle_watch(folder):
    watch = [sys.executable, "-m", "scoped_summary", "rank", folder, *QUESTION, "--watch"]
    with subprocess.Popen(watch, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        before = cpu_seconds(process.pid)
        time.sleep(IDLE_SECS)
        print(f"idle watch: {(cpu_seconds(process.pid) - before) / IDLE_SECS:.1%} of a core")
        process.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logdir, harness.release() as released:
        write(logdir, 200)
        race_reports("report on 1,000 runs", logdir, {"0.3": released, "ours": harness.ROOT})
        idle_watch(logdir)
    with tempfile.TemporaryDirectory() as logdir:
        write(logdir, 2000)
        race_reports("report on 10,000 runs", logdir, {"ours": harness.ROOT})
