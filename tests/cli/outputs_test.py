"""Every output is whole or absent, and reaches odd streams as it should."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support
from tests.cli import command_support


def with_small_files():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))


class OutputsTest(command_support.TestCase):
    def setUp(self):
        super().setUp()
        noise = np.random.default_rng(0).random((50, 50, 3))
        with ss.Writer(self.logdir) as writer:
            for seed in range(2):
                run = writer.run(f"损/seed={seed}")
                run.series("loss", noise.ravel() + seed, range(noise.size))
                run.image("noise", noise, 0)
        (self.top / "out").mkdir()

    def command(self, name, *arguments, env=None, **options):
        return subprocess.run(
            [sys.executable, "-m", "scoped_summary", name, self.logdir, *arguments],
            env=support.environment(**env or {}),
            cwd=self.top / "out",
            capture_output=True,
            **options,
        )

    def files(self):
        return {path: path.read_bytes() for path in self.top.glob("out/**/*") if path.is_file()}

    @parameterized.parameters(
        ("report", "loss", "--min", "-o", "page.html"),
        ("plot", "loss", "-o", "loss.png"),
        ("export", "--media", "media"),
        ("aggregate", "--over", "seed", "-o", "means"),
    )
    def test_a_full_disk_leaves_what_was_there(self, *arguments):
        if "." in arguments[-1]:
            (self.top / "out" / arguments[-1]).write_text("The earlier one.")
        before = self.files()
        env = {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would cache truncated bytecode.
        failed = self.command(*arguments, env=env, preexec_fn=with_small_files)
        self.assertEqual(failed.returncode, 2)
        self.assertIn(arguments[-1], failed.stderr.decode().splitlines()[-1])
        self.assertEqual(self.files(), before)
        self.assertEqual(self.command(*arguments).returncode, 0)

    def aggregate_until(self, number, output, status):
        code = f"""
            from scoped_summary.cli.main import main
            signal.signal(signal.SIGINT, signal.default_int_handler)
            series = ss.Run.series

            def interrupted(run, *arguments, **options):
                series(run, *arguments, **options)
                run.flush()
                os.kill(os.getpid(), {int(number)})

            ss.Run.series = interrupted
            sys.exit(main(["aggregate", logdir, "--over", "seed", "-o", {output!r}]))
        """
        self.run_python(code, status=status)

    def test_ctrl_c_leaves_no_part_of_a_logdir(self):
        self.aggregate_until(signal.SIGINT, "out/means", status=130)
        self.assertEmpty(list((self.top / "out").iterdir()))

    def test_what_a_kill_leaves_is_no_run_and_blocks_no_rerun(self):
        self.aggregate_until(signal.SIGKILL, "out", status=-signal.SIGKILL)
        self.assertNotEmpty(self.files())
        self.assertEqual(self.command("aggregate", "--over", "seed", "-o", ".").returncode, 0)
        self.assertNotIn(".part", str(ss.read(self.top / "out").runs))

    def test_a_link_to_a_pipe(self):
        (self.top / "out/page.html").symlink_to("/dev/stdout")
        made = self.command("report", "loss", "--min", "-o", "page.html")
        self.assertIn(b"</html>", made.stdout)

    def test_a_closed_error_stream_and_a_narrow_encoding(self):
        self.assertEqual(self.command("check", preexec_fn=lambda: os.close(2)).returncode, 0)
        exported = self.command("export", env={"PYTHONIOENCODING": "cp1252"})
        self.assertIn("损/seed=0", exported.stdout.decode())


if __name__ == "__main__":
    absltest.main()
