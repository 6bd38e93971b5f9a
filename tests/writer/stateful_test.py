"""Log, flush, fail, hand over, reopen and resume in any order, against a simple model."""

import contextlib
import os
import pickle
import resource
import shutil
import tempfile
import warnings
from unittest import mock

import hypothesis
from absl.testing import absltest
from hypothesis import stateful
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import scoped_summary as ss
from tests import support


@contextlib.contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Under the limit, Python would cache truncated bytecode.
    with warnings.catch_warnings(), mock.patch("sys.dont_write_bytecode", True):
        warnings.simplefilter("ignore", ss.SummaryWarning)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


class WriterMachine(stateful.RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.open()
        self.step = 0
        self.sent = []
        self.history = {}

    def open(self):
        self.writer = ss.Writer(self.folder.name, flush_secs=1e9)
        self.run = self.writer.run()

    @stateful.rule()
    def fail_a_neighbour_and_hand_over(self):
        neighbour = self.writer.run("neighbour")
        open(blocker := os.path.join(self.folder.name, "neighbour"), "w").close()
        neighbour.scalar("a", 0, 0)
        with warnings.catch_warnings(), contextlib.suppress(OSError):
            warnings.simplefilter("ignore", ss.SummaryWarning)
            neighbour.flush()
            raise AssertionError("The neighbour was written.")
        self.log("a", 1, 1)
        earlier = self.writer
        self.writer = pickle.loads(pickle.dumps(earlier))
        self.run = self.writer.run()
        self.log("a", 2, 1)
        self.run.flush()
        os.remove(blocker)
        earlier.close()
        shutil.rmtree(blocker)
        self.check()

    @stateful.rule(tag=st.sampled_from("ab"), value=st.integers(0, 9), gap=st.integers(0, 2))
    def log(self, tag, value, gap):
        self.step += gap
        self.run.scalar(tag, value, self.step)
        self.sent.append((self.step, tag, value))
        self.history[tag, self.step] = value

    @stateful.rule(back=st.integers(0, 5))
    def resume(self, back):
        self.step -= back
        self.run.resume(self.step)
        self.history = {key: value for key, value in self.history.items() if key[1] < self.step}

    @stateful.rule(room=st.integers(0, 120))
    def fail(self, room):
        size = sum(path.stat().st_size for path in support.event_files(self.folder.name)[-1:])
        try:
            with files_limited_to(size + room):
                self.run.flush()
        except OSError as error:
            assert error.filename == self.folder.name
        else:
            self.check()

    @stateful.rule()
    def flush(self):
        self.run.flush()
        self.check()

    @stateful.rule(is_new_writer=st.booleans())
    def reopen(self, is_new_writer):
        self.run.close()
        self.check()
        self.open() if is_new_writer else self.run.reopen()

    def check(self):
        assert self.sent == [
            (event.step, value.tag, value.simple_value)
            for path in support.event_files(self.folder.name)
            for event in LegacyEventFileLoader(str(path)).Load()
            for value in event.summary.value
        ]
        rows = ss.read(self.folder.name).to_pandas().itertuples()
        assert self.history == {(row.tag, row.step): row.value for row in rows}

    def teardown(self):
        self.run.close()
        self.check()
        self.folder.cleanup()


class StatefulTest(absltest.TestCase):
    def test_matches_the_model(self):
        settings = hypothesis.settings(support.SEEDED, max_examples=50, stateful_step_count=30)
        stateful.run_state_machine_as_test(WriterMachine, settings=settings)


if __name__ == "__main__":
    absltest.main()
