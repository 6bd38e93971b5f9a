"""Studies whose plainest reading is wrong, and answers that must not sound settled."""

import itertools

from absl.testing import absltest

import scoped_summary as ss
from tests import study_support


class NamesTest(study_support.TestCase):
    def test_a_word_before_a_key(self):
        for name, env, seed in itertools.product("ab", ("Ant", "Hop"), range(2)):
            self.log(f"{name}_env={env}_seed={seed}")
            self.log(f"commas/env={env},{name},seed={seed}")
        self.assertIn("tasks", self.kinds(self.compare(over="seed", exclude="commas/*")))
        for chosen in ({"exclude": "commas/*"}, {"runs": "commas/*"}):
            verdict = self.compare(over="seed", across="env", **chosen)
            self.assertEqual((list(verdict.tasks), len(verdict.candidates)), (["Ant", "Hop"], 2))


class AnswersTest(study_support.TestCase):
    def test_no_remedy_removes_the_only_rival(self):
        for seed in range(3):
            self.log(f"a/seed={seed}", self.curve(1, 100))
            self.log(f"b/seed={seed}", self.curve(0, 10))
        self.assertNotIn("exclude", " ".join(self.compare(over="seed").cautions))

    def test_a_baseline_that_lacks_a_task(self):
        self.seeds(**{f"env={env}/a": [1, 1.1, 1.2] for env in "xy"})
        self.seeds(**{f"env={env}/b": [2, 2.1, 2.2] for env in "xy"}, **{"env=x/c": [0.1, 0.2]})
        verdict = self.compare(over="seed", across="env", baseline="c")
        self.assertIn("leaves out the baseline 'c'", verdict.sentence)
        self.assertEqual((verdict.is_settled, verdict.more), (False, {"c": 3}))

    def test_a_target_that_nobody_reached(self):
        for name, seed in itertools.product("ab", range(3)):
            self.log(f"{name}/seed={seed}")
        verdict = self.compare(over="seed", reach=0.1, baseline="a")
        self.assertEqual((verdict.is_settled, verdict.more), (False, {}))
        self.assertIn("no run reached 0.1", verdict.sentence)

    def test_a_trimmed_mean_is_labelled(self):
        self.seeds(a=[0.3, 0.31, 0.32, 0.33, 9], b=[0.5, 0.51, 0.52, 0.53, 0.54])
        self.assertIn("loss (IQM)", self.compare(over="seed", statistic="iqm").to_markdown())

    def test_time_means_the_same_in_every_command(self):
        self.log("quick", [3, 2, 1], [0, 55, 100])
        self.log("slow", [3, 1.5, 1.4], [0, 58, 100])
        flags = "loss", "--min", "--time", "--at", 60
        page = self.command("report", self.logdir, *flags, "-o", self.top / "page.html")
        for text in (page, self.command("rank", self.logdir, *flags)):
            self.assertIn("'slow' leads", text)
        figure = ss.report.plot(self.logdir, "loss", mode="min", at=60, time=True)
        self.assertIn("seconds", figure.axes[0].get_xlabel())


if __name__ == "__main__":
    absltest.main()
