import os
import pty
import signal
import subprocess
import sys

from absl.testing import absltest
from tensorboard.compat.proto.event_pb2 import Event

from tests import support


class WatchTest(support.TestCase):
    def watch(self, stdout):
        command = [sys.executable, "-m", "scoped_summary", "rank", self.logdir, "loss", "--min"]
        return self.start(
            [*command, "--watch"],
            env=support.environment(TERM="xterm"),
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def assertEndsCleanly(self, process):
        process.send_signal(signal.SIGINT)
        self.assertEqual((process.wait(30), process.stderr.read()), (0, b""))

    def test_follows_runs_from_before_they_begin_until_they_finish(self):
        writer, path = self.open_writer(), self.top / "output"
        with path.open("w") as file:
            process = self.watch(file)

        def wait_for(condition):
            writer.flush()
            support.wait_until(lambda: condition(path.read_text().rstrip().split("\n\n")[-1]))

        wait_for(lambda frame: "Waiting" in frame)
        writer.run("a").scalar("loss", 0.5, 0)
        wait_for(lambda frame: "Provisional: 'a'" in frame and "0.5" in frame)
        writer.run("a").scalar("loss", 0.25, 1)
        writer.run("a").finish()
        wait_for(lambda frame: "Provisional" not in frame and "0.25" in frame)
        self.assertEndsCleanly(process)

    def test_a_run_that_is_busy_between_two_validations(self):
        run, path = self.open_writer().run("a"), self.top / "output"
        run.add_event(Event(wall_time=1, summary={"value": [{"tag": "loss", "simple_value": 1}]}))
        run.flush()
        with path.open("w") as file:
            self.watch(file)
        self.assertNotIn("Provisional", support.wait_until(path.read_text))
        run.split("train").scalar("rate", 0.1, 1)
        support.wait_until(lambda: "Provisional: 'a'" in path.read_text())

    def test_it_outlives_a_missing_logdir_and_a_file_that_cannot_be_read(self):
        self.logdir, path = self.top / "later", self.top / "output"
        with path.open("w") as file:
            process = self.watch(file)
        support.wait_until(lambda: "There is no" in path.read_text())
        (run := self.open_writer().run("a")).scalar("loss", 0.5, 0)
        run.flush()
        support.wait_until(lambda: "0.5" in path.read_text())
        # Unlike its permissions, this stops even root from listing it.
        self.logdir.rename(self.top / "away")
        self.logdir.symlink_to(self.logdir)
        support.wait_until(lambda: "will retry" in " ".join(path.read_text().split()))
        self.logdir.unlink()
        (self.top / "away").rename(self.logdir)
        run.scalar("loss", 0.125, 1)
        support.wait_until(lambda: "0.125" in path.read_text())
        self.assertEndsCleanly(process)

    def test_a_terminal_is_redrawn_in_place(self):
        writer, (ours, theirs), seen = self.open_writer(), pty.openpty(), bytearray()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        os.set_blocking(ours, False)
        reader = self.enter_context(open(ours, "rb", 0, closefd=False))  # noqa: SIM115
        process = self.watch(theirs)
        for step, loss in enumerate((0.5, 0.25)):
            writer.run("[bold]a").scalar("loss", loss, step)
            writer.flush()
            shown = str(loss).encode()
            support.wait_until(lambda s=shown: seen.extend(reader.read() or b"") or s in seen)
        self.assertIn(b"\x1b[1A", seen)  # The cursor went up.
        self.assertIn(b"[bold]a", seen)
        self.assertEndsCleanly(process)


if __name__ == "__main__":
    absltest.main()
