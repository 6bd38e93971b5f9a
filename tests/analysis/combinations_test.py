"""A question that can be scored gets through every check, and into every form of the answer."""

import itertools
import json
import math

from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary.analysis import answering, studies
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.comparison import Comparison
from tests import study_support

QUESTIONS = 30
OPTIONS = [
    {"by": "best"},
    {"by": "mean"},
    {"at": "common"},
    {"at": 25},
    {"since": 22},
    {"window": 4},
    {"reach": 1.2},
    {"show": "loss", "show_split": "test"},
    {"statistic": "iqm"},
    {"baseline": "a"},
    {"margin": 0.1},
    {"method": "welch"},
    {"paired": True},
    {"ideal": 0},
    {"mode": "max"},
]


class CombinationsTest(study_support.TestCase):
    def log_run(self, name, noise):
        """Logs a run that stops at a step of its own, and may diverge or evaluate seldom."""
        length, every = self.random.integers(20, 120), self.random.choice([1, 1, 9])
        losses = self.curve(length=length) + self.random.normal(0, noise, length)
        if self.random.random() < 0.08:
            losses[-every:] = math.nan
        self.log(f"{name}/valid", losses[::every], range(0, length, every))
        self.log(f"{name}/test", self.random.random(), [length])

    @parameterized.product(tasks=["x", "xy"], trials=["", "abcdefgh"], noise=[0, 0.3])
    def test_options_in_any_combination(self, tasks, trials, noise):
        for task, name in itertools.product(tasks, trials):
            self.log_run(f"env={task}/{name}", noise)
        for task, name, seed in itertools.product(tasks, "abc", range(4)):
            self.log_run(f"env={task}/{name}/seed={seed}", noise)
        layout = {"across": "env"} if len(tasks) > 1 else {"ignore": "env=x/"}
        study, answered = ss.Study(self.logdir, over="seed", **layout), 0
        for _ in range(QUESTIONS):
            question = {"tag": "loss", "mode": "min", "split": "valid"}
            for option in itertools.compress(OPTIONS, self.random.random(len(OPTIONS)) < 0.25):
                question |= option
            try:
                logs, request = studies.open_request(study, question)
                Comparison.unchecked(answering.table_for(logs, request), request.question())
            except UsageError:
                continue
            with self.subTest(str(question)):
                verdict = ss.compare(study, **question)
                self.assertIn(verdict.advice, str(verdict))
                self.assertStartsWith(verdict.to_latex(), r"\begin{tabular}")
                json.dumps(verdict.to_dict(), allow_nan=False)
                if self.random.random() < 0.15:
                    ss.report.write(study, path=self.top / "r.html", **question)
                answered += 1
        self.assertGreater(answered, QUESTIONS // 4)


if __name__ == "__main__":
    absltest.main()
