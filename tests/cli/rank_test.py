import csv
import io
import math
import os

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests.cli import command_support


class RankTest(command_support.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(absltest.mock.patch.dict(os.environ, COLUMNS="80"))
        with ss.Writer(self.logdir) as writer:
            for name, (rate, mean) in {"a|*": (0.31225865467616093, 2), "b": (0.5, 12)}.items():
                for seed in range(3):
                    run = writer.run(f"{name[0]}/seed={seed}")
                    run.hparams({"rate": rate, "label": name})
                    for step in range(2):
                        run.split("valid").scalar("loss", mean + seed - step, step)
                    run.split("test").scalar("score", 10 * mean, 1)

    def rank(self, *flags, **options):
        return self.call("rank", "loss", "--min", "--split", "valid", *flags, **options)

    def test_grouped(self):
        self.assertEqual(
            self.rank("--over", "seed", "--show", "score", "--show-split", "test"),
            "#     candidate  n  loss (valid)  95% interval      score (test)  label  rate\n"
            "1  *  a          3             2  -0.4841 to 4.484            20  a|*    0.3123\n"
            "2     b          3            12  9.516 to 14.48             120  b      0.5\n\n"
            "'a' wins: every other candidate is ruled out at 95% confidence.\nTake 'a'.\n",
        )
        self.assertEmpty(self.errors.getvalue())

    def test_every_argument_has_a_flag(self):
        flags = ["--min", "--split", "valid", "--over", "seed", "--paired", "--confidence", 0.5]
        (row,) = self.json("rank", "loss", *flags, "--window", 2, "--where", "rate=.5")
        self.assertEqual(
            (row["run"], row["values"], row["winner"]), ("b", [11.5, 12.5, 13.5], True)
        )
        self.assertAlmostEqual(row["high"], 12.5 + math.sqrt(2 / 9))
        rows = self.json("rank", "loss", *flags[:3], "--ignore", "/seed=.", "--at", "0e0")
        self.assertEqual([row["mean"] for row in rows], [3, 13])

    def test_markdown_and_csv(self):
        page = self.rank("--over", "seed", "--format", "markdown", "--columns", "label")
        self.assertIn(r"| 1 | \* | a | 3 | 2 | -0.4841 to 4.484 | a\|\* |", page)
        rows = csv.DictReader(io.StringIO(self.rank("--format", "csv", "--top", 1)))
        self.assertEqual(
            [(row["run"], row["value"], row["rate"]) for row in rows],
            [("a/seed=0", "1.0", "0.31225865467616093")],
        )

    def test_cautions_go_to_standard_error_and_name_flags(self):
        self.assertNotIn("Caution", self.call("rank", "loss", "--min", "--runs", "a/*"))
        ss.Writer(self.logdir).run("c/valid").scalar("other", 0, 0)
        self.assertNotIn("Caution", self.rank())
        self.assertRegex(self.errors.getvalue(), "Caution: .*'c'.*--exclude c")

    def test_ties_and_a_narrow_terminal(self):
        with ss.Writer(logdir := self.top / "wide") as writer:
            for number in range(4):
                run = writer.run(f"{'shared_' * 9}trial{number}_{'common_' * 9}")
                run.hparams({f"hyperparameter_{index}": number for index in range(7)})
                run.scalar("loss", 1, 0)
        lines = self.call("rank", "loss", "--min", logdir=logdir).splitlines()
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertEqual(
            [line.split()[:2] for line in lines[1:5]], [["1=", f"trial{n}"] for n in range(4)]
        )
        self.assertContainsSubset(
            [f"hyperparameter_{n}" for n in range(7)], " ".join(lines).split()
        )

    @parameterized.parameters(
        (["--over", "fold"], "--words fold"),
        (["--where", "rate"], "KEY=VALUE"),
        (["--at", "1.5"], "--at takes a step"),
        (["--confidence", "95"], "--confidence"),
        (["--columns", "nope"], "'label', 'rate' and 'seed'"),
        (["--show", "scor", "--show-split", "test"], "Did you mean 'score'"),
        (["--paired"], "--over seed"),
    )
    def test_a_mistake_gets_one_line(self, flags, phrase):
        self.assertEmpty(self.rank(*flags, status=2))
        (line,) = self.errors.getvalue().splitlines()
        self.assertIn(phrase, line)


if __name__ == "__main__":
    absltest.main()
