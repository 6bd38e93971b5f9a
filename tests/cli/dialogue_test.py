"""`study` on a real pseudo-terminal."""

import contextlib
import itertools
import os
import pty
import select
import signal
import subprocess
import sys

from absl.testing import absltest

import scoped_summary as ss
from scoped_summary.cli.spelling import for_shell
from tests import study_support, support


class DialogueTest(study_support.TestCase):
    def setUp(self):
        super().setUp()
        for task, name, seed in itertools.product(("MZ", "SW"), ("fox", "owl"), range(3)):
            level = (1 + 9 * (task == "SW")) * (1 + (name == "owl") / 9)
            self.log(f"{name}-{task}_S{seed}", self.curve(level))
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.process = self.start(
            [sys.executable, "-m", "scoped_summary", "study", self.logdir],
            env=support.environment(COLUMNS="200"),
            stdin=other_end,
            stdout=other_end,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        os.close(other_end)

    def until(self, ending):
        text = ""
        while ending not in text:
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], text)
            text += os.read(self.terminal, 4096).decode(errors="replace")
        return text

    def reply(self, text):
        os.write(self.terminal, f"{text}\n".encode())

    def assertEnds(self, status):
        with contextlib.suppress(OSError):
            self.assertNotIn("Traceback", self.until("Traceback"))
        self.assertEqual(self.process.wait(60), status)

    def test_two_answers_give_a_verdict_and_a_saved_study(self):
        self.assertRegex(self.until("[1]: "), "(?s)12 runs.*1. Yes: S0, S1, S2 in the names")
        self.reply("9")
        self.assertIn("Type a number", self.until("[1]: "))
        self.reply("")
        self.assertIn("1. Yes: MZ, SW are tasks", self.until("[1]: "))
        self.reply("1")
        self.assertIn("Take 'fox'.", self.until("[Y/n]: "))
        self.reply("y")
        self.assertEnds(0)
        self.assertEqual(list(ss.compare(self.logdir).tasks), ["MZ", "SW"])
        self.assertEndsWith(self.command("study", self.logdir), f"rank {self.logdir} loss --min\n")

    def test_ctrl_c_saves_nothing(self):
        for _ in range(2):
            self.until("[1]: ")
            self.reply("")
        self.until("[Y/n]: ")
        # Python misses a signal that comes between its prompt and its wait for the answer.
        while self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        self.assertEnds(130)
        self.assertEmpty(list(self.logdir.glob("*.yaml")))


class QuotingTest(absltest.TestCase):
    def test_windows_gets_double_quotes(self):
        words = ["rank", r"C:\my runs", "reward_{env}", "--where", "lr<1", "--min"]
        expected = r'rank "C:\my runs" "reward_{env}" --where "lr<1" --min'
        self.assertEqual(for_shell(words, "nt"), expected)


if __name__ == "__main__":
    absltest.main()
