"""Writing and reading against the last release, each in a fresh process and in turns."""

import tempfile

import harness

TAGS = "tags = [f'metrics/value_{index}' for index in range(20)]"
WRITING = {
    "20 tags, a call for each": """
with ss.Writer(folder).run() as run:
    for step in range(20_000):
        for tag in tags: run.scalar(tag, 0.5, step)""",
    "20 tags in one call": """
with ss.Writer(folder).run() as run:
    for step in range(20_000): run.scalars(dict.fromkeys(tags, 0.5), step)""",
    "SummaryWriter, flushed at every step": """
with SummaryWriter(folder) as writer:
    for step in range(2000):
        for tag in tags[:10]: writer.add_scalar(tag, 0.5, step)
        writer.flush()""",
    "histograms of a million values": """
with ss.Writer(folder).run() as run:
    for step in range(100): run.histogram('w', weights, step)""",
    "10,000 runs of 20 steps": """
with ss.Writer(folder) as writer:
    runs = [writer.run(f'run{number}') for number in range(10_000)]
    for step in range(20):
        for run in runs: run.scalar('loss', 0.5, step)""",
}
SETUP = f"""{TAGS}
from scoped_summary.torch import SummaryWriter
ss.Writer, ss.read
weights = np.random.default_rng(0).standard_normal(1_000_000, np.float32)"""
READING = """
logs = ss.read(folder)
for run in logs.runs:
    for tag in logs.tags(run): logs.scalars(run, tag)"""


def race(title, code, released, logdir=None):
    def rival(package):
        return lambda empty: harness.in_fresh_process(
            code, package, f"{SETUP}\nfolder = {logdir or empty!r}"
        )[0]

    rivals = {"ours": rival(harness.ROOT), "0.3": rival(released)}
    harness.report(title, harness.race(rivals, rounds=7))


if __name__ == "__main__":
    with harness.release() as package:
        for title, program in WRITING.items():
            race(title, program, package)
        for title in ("20 tags in one call", "10,000 runs of 20 steps"):
            with tempfile.TemporaryDirectory() as folder:
                harness.in_fresh_process(WRITING[title], setup=f"{SETUP}\nfolder = {folder!r}")
                race(f"reading {title}", READING, package, folder)
