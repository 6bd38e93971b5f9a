"""Studies whose plainest reading is wrong, and answers that must not sound settled."""

import itertools
import math

import numpy as np
from absl.testing import absltest

import scoped_summary as ss
from tests import study_support


class NamesTest(study_support.TestCase):
    def suggested(self):
        return self.command("study", self.logdir).splitlines()[-1]

    def test_a_word_before_a_key(self):
        for name, env, seed in itertools.product("ab", ("Ant", "Hop"), range(2)):
            self.log(f"{name}_env={env}_seed={seed}")
            self.log(f"commas/env={env},{name},seed={seed}")
        self.assertIn("tasks", self.kinds(self.compare(over="seed", exclude="commas/*")))
        for chosen in ({"exclude": "commas/*"}, {"runs": "commas/*"}):
            verdict = self.compare(over="seed", across="env", **chosen)
            self.assertEqual((list(verdict.tasks), len(verdict.candidates)), (["Ant", "Hop"], 2))

    def test_a_version_is_not_the_seed_that_was_recorded(self):
        for name, version in itertools.product(("resnet18", "resnet50"), range(3)):
            self.log(f"{name}/version_{version}", hparams={"seed": 3 - version})
        self.assertIn("--names '{method}/version_*' --over seed", self.suggested())

    def test_a_labelled_number_is_a_setting(self):
        for name, size in itertools.product("ab", (16, 32, 64)):
            self.log(f"{name}_bs{size}")
        self.assertNotIn("--over", self.suggested())

    def test_a_counter_beside_a_seed_may_count_resumed_parts(self):
        for name, seed in itertools.product("ab", range(3)):
            self.log(f"{name}_seed{seed}/version_0")
        self.log("b_seed2/version_1", steps=range(8, 18))
        self.assertIn("--reruns join", self.suggested())

    def test_a_score_that_only_half_of_the_folders_have(self):
        for version in range(4):
            tag = "test_acc" if version % 2 else "val_acc"
            self.log(f"version_{version}", tag=tag, epoch=np.arange(10))
        self.assertIn(" val_acc --max", self.suggested())

    def test_a_setting_that_keeps_every_run_apart(self):
        for gpu, (name, seed) in enumerate(itertools.product("ab", range(2))):
            self.log(f"version_{gpu}", hparams={"model": name, "seed": seed, "gpu": gpu})
        self.assertRegex(self.compare(over="seed").cautions[0], r"own 'gpu'.*2 candidates")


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

    def test_leaving_out_a_diverged_run_is_called_overlooking_it(self):
        self.seeds(a=[0.1, 0.11, math.nan], b=[0.5, 0.51, 0.52])
        self.assertIn("To overlook that", self.compare(over="seed").cautions[0])
        self.assertNotIn("exclude", self.compare(over="seed", paired=True).cautions[0])

    def test_a_trimmed_mean_is_labelled(self):
        self.seeds(a=[0.3, 0.31, 0.32, 0.33, 9], b=[0.5, 0.51, 0.52, 0.53, 0.54])
        self.assertIn("loss (IQM)", self.compare(over="seed", statistic="iqm").to_markdown())

    def test_time_in_a_picture_leaves_at_in_steps(self):
        with ss.Writer(self.logdir).run("a") as run:
            run.series("loss", [3, 2, 1], [0, 1000, 2000])
        options = {"mode": "min", "at": 1000, "time": True}
        verdict = ss.report.write(self.logdir, "loss", self.top / "page.html", **options)
        self.assertEqual(verdict.candidates[0].values, [2])
        self.assertIn(
            "seconds", ss.report.plot(self.logdir, "loss", **options).axes[0].get_xlabel()
        )
        self.command(
            "plot", self.logdir, "loss", "--min", "--at", 1000, "--time", "-o", self.top / "a.svg"
        )


if __name__ == "__main__":
    absltest.main()
