import csv
import io
import json
import math
import os
import pty
import subprocess
import sys
import xml.etree.ElementTree

import numpy as np
import PIL.Image
from absl.testing import absltest, parameterized
from tensorboard.compat.proto import summary_pb2

import scoped_summary as ss
from tests import support
from tests.cli import command_support

HOSTILE = ["=1+1", "[bold]x", "\x1b[2Jx", r"$\frac$", "_under", "../../up"]


class CommandTest(command_support.TestCase):
    def setUp(self):
        super().setUp()
        with ss.Writer(self.logdir) as writer:
            for scope, losses in {"a": [8, 1, 2], "b": [4, 3, 1], "c": [0.5, math.nan]}.items():
                run = writer.run(scope)
                run.hparams({"width": len(losses), "seed": 0})
                for step, loss in enumerate(losses):
                    run.scalar("loss", loss, step)
                run.split("valid").scalar("accuracy", losses[-1], 9)

    def test_ls(self):
        self.assertEqual(
            self.call("ls", "--runs", "a*"),
            "run      tag       kind    points  last step\n"
            "a        loss      scalar       3          2\n"
            "a/valid  accuracy  scalar       1          9\n",
        )
        self.assertEqual(
            self.json("ls", "--runs", "c*", "--tags", "loss"),
            [{"run": "c", "tag": "loss", "kind": "scalar", "points": 2, "last_step": 1}],
        )

    def test_rank(self):
        self.assertEqual(
            self.call("rank", "loss", "--min"),
            "#  candidate  loss  step  best  width  history\n"
            "1  b             1     2     1  3      █▆▁\n"
            "2  a             2     2     1  3      █▁▂\n"
            "3  c           nan     1   0.5  2      ▁!\n\n"
            "No clear winner: 'b' leads, but with one run each, a lead cannot be told from\n"
            "luck. The run of 'c' diverged.\n"
            "Run 1 more repeat of 'c', and 3 more repeats of each of 'b' and 'a'.\n",
        )
        self.assertEqual(self.json("rank", "loss", "--min")[-1]["value"], "NaN")
        self.assertEqual(
            [row["run"] for row in self.json("rank", "loss", "--min", "--best", "--top", 1)], ["c"]
        )
        self.assertEqual(
            self.json("rank", "accuracy", "--max", "--split", "valid", "--runs", "b"),
            [{"rank": 1, "run": "b", "value": 1, "step": 9, "hparams": {"seed": 0, "width": 3}}],
        )

    def test_export(self):
        rows = list(csv.DictReader(io.StringIO(self.call("export", "--runs", "c"))))
        self.assertEqual(list(rows[0]), ["run", "tag", "step", "wall_time", "value"])
        self.assertEqual(
            [(row["step"], row["value"]) for row in rows], [("0", "0.5"), ("1", "nan")]
        )
        lines = self.call("export", "--runs", "c", "--format", "jsonl").splitlines()
        self.assertEqual([json.loads(line)["value"] for line in lines], [0.5, "NaN"])

    def test_media_stays_in_its_folder(self):
        with ss.Writer(self.logdir, sanitize=False).run("a") as run:
            run.image("x", np.uint8([[7]]), 1)
            run.video("x", np.ones((1, 2, 2)), 2)
            run.audio("x", [0.0], 3, sample_rate=8000)
            for tag in ("../../../up", "/abs", "a//b", "a/b", "x" * 300):
                image = {"encoded_image_string": tag.encode()}
                run.add_summary(summary_pb2.Summary(value=[{"tag": tag, "image": image}]))
        media = self.top / "deep" / "media"
        self.call("export", "--media", media)
        files = [path for path in (self.top / "deep").rglob("*") if path.is_file()]
        self.assertLen([path for path in files if path.is_relative_to(media / "a")], 8)
        self.assertCountEqual(os.listdir(self.top), ["logs", "deep"])
        self.assertEqual(np.asarray(PIL.Image.open(media / "a/x/image/0/1.png")).item(), 7)
        self.assertContainsSubset([media / "a/x/gif/2.gif", media / "a/x/audio/0/3.wav"], files)

    def test_plot(self):
        self.call("plot", "loss", "-o", self.top / "loss.png", "--smooth", 0.5, "--log")
        with PIL.Image.open(self.top / "loss.png") as image:
            self.assertEqual(image.format, "PNG")
        self.assertIn("1 point(s) are zero, negative or not finite", self.errors.getvalue())

    def test_plot_on_a_linear_scale_tells_of_gaps(self):
        self.call("plot", "loss", "-o", self.top / "loss.svg")
        self.assertIn("1 point(s) are not finite", self.errors.getvalue())

    def test_names_stay_text(self):
        logdir = self.top / "hostile"
        for name in HOSTILE[:-1]:
            with ss.Writer(logdir / name, sanitize=False).run() as run:
                run.scalars(dict.fromkeys(HOSTILE, 1), 0)
                run.hparams({name: name})
        shown = [name.replace("\x1b", "\\x1b") for name in HOSTILE]
        for command in (["ls"], ["rank", "=1+1", "--min"], ["export"]):
            output = self.call(*command, logdir=logdir)
            self.assertNotIn("\x1b", output)
            for name in shown[:-1]:
                self.assertIn(name, output)
        cells = {cell for row in csv.reader(io.StringIO(output)) for cell in row}
        self.assertEqual({cell for cell in cells if "=" in cell}, {"'=1+1"})

        self.call("plot", r"$\frac$", "-o", self.top / "plot.svg", logdir=logdir)
        self.assertContainsSubset(
            shown[:-1], xml.etree.ElementTree.parse(self.top / "plot.svg").getroot().itertext()
        )

    def test_hidden_points_are_told_of_with_the_remedy(self):
        with ss.Writer(self.logdir).run("a") as run:
            run.scalar("loss", 0, 0)
        self.assertEqual(self.json("ls", "--runs", "a")[0]["hidden"], 3)
        self.assertRegex(self.call("check"), "hidden points +loss in a: 3")
        plot = ["plot", "loss", "-o", self.top / "x.svg"]
        for command in (["ls"], ["check"], ["rank", "loss", "--min"], ["export"], plot):
            self.call(*command)
            self.assertRegex(self.errors.getvalue(), "hidden")
        self.assertEqual(self.json("rank", "loss", "--min", "--merge")[0]["run"], "b")
        self.assertLen(self.call("export", "--runs", "a", "--raw").splitlines(), 5)

    def test_export_adds_hparams(self):
        rows = csv.DictReader(io.StringIO(self.call("export", "--runs", "c/valid", "--hparams")))
        self.assertEqual([(row["seed"], row["width"]) for row in rows], [("0", "2")])

    def test_side_files_get_a_note_and_spellings_a_finding(self):
        (self.logdir / "a/._events.out.tfevents.1").write_bytes(b"x" * 99)
        with ss.Writer(self.logdir, sanitize=False) as writer:
            writer.run("a").scalar("Validation Loss", 1, 0)
            writer.run("b").scalar("Validation_Loss", 1, 0)
        self.assertRegex(self.call("check"), "no overlay +Validation Loss in a")
        self.assertIn("Passed over 1 file", self.errors.getvalue())

    def test_a_tag_that_is_named_like_a_saved_file(self):
        with ss.Writer(self.logdir).run() as run:
            for tag in ("i", "i/0.png"):
                image = {"encoded_image_string": b"\x89PNG"}
                run.add_summary(summary_pb2.Summary(value=[{"tag": tag, "image": image}]))
        self.call("export", "--media", self.top / "media")
        self.assertLen(list((self.top / "media").rglob("*.png")), 2)

    def test_changed_hparams(self):
        with ss.Writer(self.logdir).run("a") as run:
            run.hparams({"width": 99})
        self.assertEqual(self.json("check")["changed_hparams"], ["a"])
        self.assertRegex(self.call("check"), "changed hparams +a")
        self.call("rank", "loss", "--min")
        self.assertRegex(self.errors.getvalue(), r"(?m)^[^\n]*such as 'a', changed between starts")

    def test_a_mistyped_split_among_chosen_runs(self):
        self.call("rank", "accuracy", "--max", "--split", "vaild", "--runs", "a", status=2)
        self.assertIn("Did you mean 'valid'", self.errors.getvalue())

    def test_a_tag_that_only_a_split_has(self):
        self.call("rank", "accuracy", "--max", "--runs", "a", status=2)
        self.assertIn("'a/valid' has it", self.errors.getvalue())

    def test_exporting_no_scalars_says_so(self):
        with ss.Writer(self.logdir).run("a") as run:
            run.histogram("weights", [1], 0)
        self.assertLen(self.call("export", "--tags", "weights").splitlines(), 1)
        self.assertIn("no scalars", self.errors.getvalue())

    def test_with_standard_output_closed(self):
        command = ["sh", "-c", '"$0" -m scoped_summary ls "$1" >&-', sys.executable, self.logdir]
        self.assertEmpty(self.execute(command).stderr)

    def test_check(self):
        self.assertEqual(self.call("check"), "No problems in 6 run(s).\n")
        with ss.Writer(self.logdir) as writer:
            writer.run("a").text("loss", "oops", 5)
            writer.run("a").scalars({"a/error": 1, "dense/norm": 1, "w": [1, 2]}, 0)
            writer.run("b").scalars({"b/error": 1, "dense_3/norm": 1, "w": [1, 2, 3]}, 0)
        found = self.json("check")
        self.assertEqual(
            found["mixed_kinds"],
            [{"tag": "loss", "kinds": {"scalar": ["a", "b", "c"], "text": ["a"]}}],
        )
        self.assertEqual(
            [each["tags"] for each in found["failed_overlays"]],
            [{"dense/norm": ["a"], "dense_3/norm": ["b"]}, {"a/error": ["a"], "b/error": ["b"]}],
        )

        (path,) = support.event_files(self.logdir / "c")
        path.write_bytes(b"rubbish" + path.read_bytes())
        self.assertIn(f"{path}: 7 bytes at offset 0", self.call("check", status=1))
        self.call("rank", "loss", "--min")
        self.assertIn("7 damaged bytes", self.errors.getvalue())

    @parameterized.parameters(
        (["rank", "los", "--min"], "Did you mean 'loss'"),
        (["rank", "loss"], "Pass --min if lower is better"),
        (["rank", "loss", "--min", "--top", "0"], "--top"),
        (["rank", "loss", "--min", "--split", ".."], "logdir"),
        (["ls", "--runs", "z*"], "no event files"),
        (["export", "--tags", "z*"], "No tag"),
        (["plot", "loss", "-o", "x.jpg"], ".png or .svg"),
        (["plot", "loss", "-o", "x.png", "--smooth", "1"], "--smooth"),
        (["plot", "loss", "--runs", "a", "-o", "/no/such/x.png"], "No such file"),
        (["explode"], "invalid choice"),
        (["rank", "loss", "--min", "--over", ""], "--over takes a name"),
        (["rank", "loss", "--min", "--across", ""], "--across takes a string"),
        (["rank", "loss", "--min", "--baseline", ""], "--baseline takes a name"),
        (["rank", "loss", "--min", "--show", "gone", "--show-split", "valid"], "'gone'"),
    )
    def test_a_mistake_gets_one_line(self, arguments, phrase):
        self.assertEmpty(self.call(*arguments, status=2))
        (line,) = self.errors.getvalue().splitlines()
        self.assertIn(phrase, line)

    @parameterized.parameters("/no/such/folder", "nosuchscheme://x", __file__)
    def test_a_bad_logdir_gets_one_line(self, logdir):
        self.call("ls", status=2, logdir=logdir)
        self.assertLen(self.errors.getvalue().splitlines(), 1)

    def test_a_pipe_gets_utf_8_whatever_the_locale(self):
        command = [sys.executable, "-m", "scoped_summary", "rank", self.logdir, "loss", "--min"]
        self.assertIn("█▆▁", self.execute(command, PYTHONIOENCODING="ascii").stdout)

    def test_a_closed_pipe_ends_quietly(self):
        with ss.Writer(self.logdir).run("long") as run:
            for step in range(20_000):
                run.scalar("loss", 1, step)
        command = [sys.executable, "-m", "scoped_summary", "export", self.logdir]
        process = self.start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual((process.stderr.read(), process.wait()), (b"", 0))

    def test_progress_shows_only_at_a_terminal(self):
        command = self.script("""
            from scoped_summary.cli import loading, main

            loading._QUIET_SECS = 0
            main.main(["ls", logdir])
        """)
        self.assertEmpty(self.execute(command).stderr)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        env = support.environment(TERM="xterm")
        result = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=terminal, env=env, check=True
        )
        self.assertNotIn(b"Reading", result.stdout)
        os.set_blocking(screen, False)
        self.assertIn(b"Reading", os.read(screen, 1 << 16))


if __name__ == "__main__":
    absltest.main()
