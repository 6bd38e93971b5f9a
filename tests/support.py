"""What many suites share. It does not import TensorFlow."""

import contextlib
import importlib
import importlib.util
import io
import os
import pathlib
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
import warnings

import hypothesis
from absl.testing import parameterized
from tensorboard.compat.proto import event_pb2
from tensorboard.summary.writer import record_writer

import scoped_summary as ss

ROOT = pathlib.Path(__file__).resolve().parent.parent
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

FRAMEWORKS = (
    "flax",
    "jax",
    "keras_tuner",
    "lightning",
    "optuna",
    "playwright",
    "stable_baselines3",
    "tf_keras",
    "torch",
    "transformers",
)

SEEDED = hypothesis.settings(
    derandomize=not os.environ.get("FRESH_SEEDS"),
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)


slow = unittest.skipIf(
    os.environ.get("QUICK") and not os.environ.get("REQUIRE_FRAMEWORKS"),
    "It is slow. Set REQUIRE_FRAMEWORKS=1",
)


def require(module):
    """Imports an optional framework. Where CI has installed them all, a missing one fails."""
    package = module.partition(".")[0]
    if not os.environ.get("REQUIRE_FRAMEWORKS"):
        if importlib.util.find_spec(package) is None:
            raise unittest.SkipTest(f"{package} is not installed")
        if os.environ.get("QUICK") and package in FRAMEWORKS:
            raise unittest.SkipTest(f"{package} is slow. Set REQUIRE_FRAMEWORKS=1")
    return importlib.import_module(module)


def environment(**extra):
    return {**os.environ, "PYTHONPATH": str(ROOT), **extra}


def copy_of_checkout(target):
    """Returns a copy to build from, so that no build leaves anything in the checkout."""
    unwanted = (".venv*", ".git", ".*_cache", "*.egg-info", "_build", "bazel-*", "runs", "site")
    return shutil.copytree(ROOT, target, ignore=shutil.ignore_patterns(*unwanted))


def code_blocks(markdown, tab):
    """Returns a page's blocks as (language, code, is in a tab). Of tabs, only the one named."""
    pattern = r'^(?:=== "([^"]*)"\n\n)?( *)```(\w*)\n(.*?)^\2```'
    return [
        (language, textwrap.dedent(code), bool(title))
        for title, _, language, code in re.findall(pattern, markdown, re.M | re.S)
        if title in ("", tab)
    ]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Still not true after {seconds} s.")
        time.sleep(0.05)
    return result


def event_files(folder):
    return sorted(pathlib.Path(folder).glob("*tfevents*"))


def events(folder):
    """Returns a folder's events, unframed without the code under test."""
    found = []
    for path in event_files(folder):
        data, at = path.read_bytes(), 0
        while at < len(data):
            length = int.from_bytes(data[at : at + 8], "little")
            found.append(event_pb2.Event.FromString(data[at + 12 : at + 12 + length]))
            at += length + 16
    return found


def framed(payload):
    """Returns a record, made by TensorBoard's own code."""
    record_writer.RecordWriter(buffer := io.BytesIO()).write(payload)
    return buffer.getvalue()


def values(folder):
    """Returns the last `Summary.Value` of each tag."""
    return {value.tag: value for event in events(folder) for value in event.summary.value}


def points(folder, tag="loss"):
    """Returns every (step, number) of a scalar, in file order."""
    return [
        (event.step, value.simple_value)
        for event in events(folder)
        for value in event.summary.value
        if value.tag == tag
    ]


def steps(folder, tag="loss"):
    return [step for step, _ in points(folder, tag)]


class TestCase(parameterized.TestCase):
    """Gives each test an empty `logdir`."""

    def setUp(self):
        super().setUp()
        self.top = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.logdir = self.top / "logs"

    def open_writer(self, **options):
        return self.enter_context(ss.Writer(self.logdir, **options))

    def logged(self, method, *args, **kwargs):
        """Calls a method of a new run, and returns the values in its file by tag."""
        with ss.Writer(tempfile.mkdtemp(dir=self.top)).run() as run:
            getattr(run, method)(*args, **kwargs)
        return values(run.get_logdir())

    @contextlib.contextmanager
    def assertWarnsOnce(self, pattern):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
        ours = [str(each.message) for each in caught if each.category is ss.SummaryWarning]
        self.assertLen(ours, 1)
        self.assertRegex(ours[0], pattern)

    def script(self, code):
        """Returns a command that runs code with `ss` and `logdir` defined."""
        handle, path = tempfile.mkstemp(".py", dir=self.top)
        with open(handle, "w", encoding="utf-8") as file:
            file.write("import os, signal, sys, time\nimport scoped_summary as ss\n")
            file.write(f"logdir = {str(self.logdir)!r}\n{textwrap.dedent(code)}")
        return [sys.executable, path]

    def execute(self, command, status=0, **variables):
        result = subprocess.run(
            list(map(str, command)),
            capture_output=True,
            text=True,
            timeout=240,
            cwd=self.top,
            env=environment(**variables),
        )
        self.assertEqual(result.returncode, status, result.stdout[-2000:] + result.stderr[-4000:])
        return result

    def run_python(self, code, status=0, **variables):
        return self.execute(self.script(code), status, **variables)

    def start(self, command, env=None, **options):
        """Starts a process that ends with the test."""
        command = list(map(str, command))
        process = self.enter_context(subprocess.Popen(command, env=env or environment(), **options))
        self.addCleanup(process.kill)
        return process
