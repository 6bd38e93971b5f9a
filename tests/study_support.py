"""Writes studies as other tools would, with wall times of the test's choosing."""

import contextlib
import io
import itertools
import json
import shlex

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.hparams import summary_v2

import scoped_summary as ss
from scoped_summary.analysis import advice
from scoped_summary.cli.main import main
from scoped_summary.cli.spelling import as_flags
from tests import support

START = 1_741_000_000


class TestCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.random, self.files = np.random.default_rng(0), itertools.count()

    def log(self, run, values=None, steps=None, *, tag="loss", hparams=None, status=None, **more):
        """Adds an event file, which starts after all the earlier ones. A step takes a second."""
        number, folder = next(self.files), self.logdir / run
        values = self.curve() if values is None else np.atleast_1d(values)
        steps = range(len(values)) if steps is None else steps
        start = START + 1000 * number
        events = [Event(wall_time=start, file_version="brain.Event:2")]
        if hparams:
            content = summary_v2.hparams_pb(hparams).SerializeToString()
            events.append(Event(wall_time=start))
            events[-1].summary.ParseFromString(content)
        for index, (step, value) in enumerate(zip(steps, values, strict=True)):
            numbers = {tag: value} | {key: own[index] for key, own in more.items()}
            scalars = [{"tag": key, "simple_value": own} for key, own in numbers.items()]
            events.append(Event(wall_time=start + step, step=step, summary={"value": scalars}))
        folder.mkdir(parents=True, exist_ok=True)
        data = b"".join(support.framed(event.SerializeToString()) for event in events)
        (folder / f"events.out.tfevents.{start}.host").write_bytes(data)
        if status:
            with ss.Writer(folder).run() as ended:
                ended.finish(status)

    def curve(self, level=1, length=10):
        return level + 1 / np.arange(1, length + 1) + self.random.normal(0, 0.02, length)

    def seeds(self, **candidates):
        for name, values in candidates.items():
            for seed, value in enumerate(values):
                self.log(f"{name}/seed={seed}", value)

    def save(self, path, text):
        (self.logdir / path).parent.mkdir(parents=True, exist_ok=True)
        (self.logdir / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    def compare(self, tag="loss", **arguments):
        """Hands each argument to `read`, `Study` or `compare`."""

        def taken(names):
            return {key: arguments.pop(key) for key in names if key in arguments}

        logs = ss.read(self.logdir, **taken(advice.READ_ONLY))
        study = ss.Study(logs, **taken((*advice.STUDY_ONLY, "over", "ignore", "where", "saved")))
        return ss.compare(study, tag, **{"mode": "min", **arguments})

    def groups(self, tag="loss", **arguments):
        return {c.name: c.runs for c in self.compare(tag, **arguments).candidates}

    def kinds(self, verdict):
        return [caution.kind for caution in verdict.checks]

    def command(self, *arguments, status=0):
        out, self.errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(self.errors):
            try:
                returned = main(list(map(str, arguments)))
            except SystemExit as exit:
                returned = exit.code
        self.assertEqual(returned, status, self.errors.getvalue())
        return out.getvalue()

    def rank(self, tag="loss", *more, **arguments):
        flags = shlex.split(as_flags({"mode": "min", **arguments}))
        return self.command("rank", self.logdir, tag, *flags, *more)

    def rows(self, tag="loss", **arguments):
        return json.loads(self.rank(tag, "--json", **arguments))
