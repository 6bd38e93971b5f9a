"""The report on 1,000 runs, and what `rank --watch` costs on them while nothing is logged."""

import os
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np

import scoped_summary as ss

QUESTION = ("loss", "--min", "--split", "valid", "--over", "seed")
IDLE_SECS = 30


def write(logdir):
    random, steps = np.random.default_rng(0), np.arange(1, 1001)
    with ss.Writer(logdir) as writer:
        for candidate in range(200):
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(folder)
        command, page = [sys.executable, "-m", "scoped_summary"], pathlib.Path(folder, "a.html")
        start = time.perf_counter()
        subprocess.run([*command, "report", folder, *QUESTION, "-o", page], check=True)
        print(f"report: {time.perf_counter() - start:.1f} s, {page.stat().st_size / 1e6:.1f} MB")

        watch = [*command, "rank", folder, *QUESTION, "--watch"]
        with subprocess.Popen(watch, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            before = cpu_seconds(process.pid)
            time.sleep(IDLE_SECS)
            print(f"idle watch: {(cpu_seconds(process.pid) - before) / IDLE_SECS:.1%} of a core")
            process.terminate()
