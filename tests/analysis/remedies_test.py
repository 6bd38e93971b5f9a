"""Follows the advice of each caution and error, in Python and in the command."""

import itertools
import math
import shlex

import numpy as np
from absl.testing import absltest, parameterized

from scoped_summary.analysis.advice import UsageError, in_python
from scoped_summary.analysis.deciding.outcome import basis_of
from scoped_summary.cli.spelling import as_flags
from tests import study_support

OVER = {"over": "seed"}


class RemediesTest(study_support.TestCase):
    def follow(self, kind, arguments, *expected, tag="loss"):
        """Checks a caution's remedies, and that each removes it. Returns the first's verdict."""
        (caution,) = (
            c for c in basis_of(self.compare(tag, **arguments)).cautions if c.kind == kind
        )
        self.assertEqual([dict(remedy.arguments) for remedy in caution.remedies], list(expected))
        self.rank(tag, **arguments)
        self.assertIn(caution.worded(as_flags), self.errors.getvalue())
        verdicts = []
        for remedy in caution.remedies:
            self.assertIn(in_python(remedy.arguments), caution.worded(in_python))
            verdicts.append(self.compare(tag, **arguments | remedy.arguments))
            self.assertNotIn(kind, self.kinds(verdicts[-1]))
            kept = {
                k: v
                for k, v in (arguments | remedy.arguments).items()
                if v not in (False, None, [])
            }
            self.rank(tag, **kept)
            self.assertNotIn(caution.cause, self.errors.getvalue())
        return verdicts[0] if verdicts else None

    def mend(self, arguments, *expected):
        """The same for an error."""
        with self.assertRaises(UsageError) as caught:
            self.compare(**arguments)
        remedies = [dict(remedy.arguments) for remedy in caught.exception.caution.remedies]
        self.assertEqual(remedies, list(expected))
        for remedy in remedies:
            self.command(
                "rank", self.logdir, "loss", "--min", *shlex.split(as_flags(arguments | remedy))
            )
        return [self.groups(**arguments | remedy) for remedy in remedies]

    def grid(self, length=10, seeds=3):
        for name, seed in itertools.product("ab", range(seeds)):
            self.log(f"{name}/seed={seed}", self.curve(1 + (name == "b"), length))

    def test_a_clean_study_has_no_cautions(self):
        self.grid()
        self.assertEmpty(self.compare(**OVER).cautions)

    @parameterized.parameters("resnet{}", "resnet_{}")
    def test_models_that_only_the_folders_tell_apart(self, form):
        for number, (depth, version) in enumerate(itertools.product((18, 50), range(3))):
            self.log(f"{form.format(depth)}/version_{version}", hparams={"seed": number})
        verdict = self.follow(
            "unlike names", OVER, {"names": "{method}/version_*"}, {"ignore": ".+"}
        )
        self.assertCountEqual(
            [c.name for c in verdict.candidates], [form.format(18), form.format(50)]
        )

    def test_equal_settings_under_different_names(self):
        for name, seed in itertools.product(("baseline", "ours"), range(2)):
            self.log(f"{name}_{seed}", hparams={"seed": seed})
        apart, _ = self.mend(OVER, {"names": "{method}_*"}, {"reruns": "longest"})
        self.assertCountEqual(apart, ["baseline", "ours"])

    def test_a_grid_under_each_of_several_names(self):
        for model, (number, (rate, seed)) in itertools.product(
            ("cnn", "mlp"), enumerate(itertools.product((1, 2), (0, 1)))
        ):
            self.log(f"{model}/version_{number}", hparams={"seed": seed, "lr": rate})
        self.mend(OVER, {"names": "{method}/version_*", "across": "method"}, {"reruns": "longest"})

    def test_a_resumed_run(self):
        for number, steps in enumerate((range(5), range(4, 9))):
            self.log(f"version_{number}", self.curve(length=5), steps, hparams={"seed": 0})
        self.mend(OVER, {"reruns": "join"})

    def test_splits_that_pass_for_repeats(self):
        self.log("v0", hparams={"seed": 0})
        self.log("v0/valid")
        self.mend(OVER, {"split": "valid"})
        self.mend(OVER | {"reruns": "latest"}, {"split": "valid"})

    def test_pairing_without_seeds(self):
        self.grid()
        self.mend({"paired": True}, OVER)

    def test_one_seeded_run_that_was_started_again(self):
        for number in range(3):
            self.log(f"a_{number}", [3, 2, 1])
            self.log(f"b_{number}")
        self.follow("copies", {"ignore": r"_\d"}, {"exclude": ["a_1", "a_2"]})

    def test_rivals_on_different_tasks(self):
        for number, (env, algo, seed) in enumerate(
            itertools.product(("Ant", "Hop"), ("ppo", "sac"), range(2))
        ):
            self.log(f"v{number}", hparams={"env": env, "algo": algo, "seed": seed})
        self.follow("tasks", OVER, {"across": "env"})
        self.follow("tasks", {"over": ["env", "seed"]}, {"across": "env", "over": ["seed"]})

    def test_tasks_that_only_the_names_have(self):
        for env, algo, seed in itertools.product(("Ant-v4", "Hop-v4"), ("ppo", "sac"), range(2)):
            self.log(f"{env}/{algo}/seed={seed}")
        self.follow("tasks", OVER, {"names": "{env}/{method}/seed={seed}", "across": "env"})

    def test_settings_that_differ_within_a_candidate(self):
        for seed in range(2):
            self.log(f"a/seed={seed}", hparams={"fold": seed})
        self.follow("unlike settings", OVER, {"over": ["seed", "fold"]})

    @parameterized.parameters(
        ("names", {"names": "{m}/seed={seed}", **OVER}),
        ("lacks", {"where": {"seed": 0}}),
        ("across", {"across": "seed"}),
        ("no repeat", OVER),
    )
    def test_a_run_that_does_not_fit(self, kind, arguments):
        self.grid()
        self.log("odd")
        self.follow(kind, arguments, {"exclude": ["odd"]})

    def test_runs_that_lack_the_axis_or_the_tag(self):
        for name in "ab":
            self.log(name, epoch=range(10))
        self.log("no_epoch")
        self.log("no_loss", tag="other")
        self.follow("axis", {"axis": "epoch"}, {"exclude": ["no_epoch"]})
        self.follow("missing", {}, {"exclude": ["no_loss"]})

    @parameterized.parameters("pruned", "failed", "unfinished", "diverged")
    def test_how_a_run_ended(self, ending):
        for name in "ab":
            self.log(name, status="done")
        status = {"unfinished": None, "diverged": "done"}.get(ending, ending)
        self.log(
            "c", [*self.curve(length=9), math.nan if ending == "diverged" else 1], status=status
        )
        self.follow(ending, {}, {"exclude": ["c"]})

    def test_pruned_trials_do_not_set_the_budget(self):
        for number in range(10):
            self.log(
                f"trial{number}",
                self.curve(length=10 if number < 3 else number - 1),
                status="done" if number < 3 else "pruned",
            )
        verdict = self.follow("lengths", {}, {"where": {"status": "done"}})
        self.assertEmpty(verdict.cautions)

    def test_unequal_lengths(self):
        self.grid(length=100)
        self.log("a/seed=3", self.curve(length=91))
        self.follow("lengths", OVER, {"at": "common"})
        self.log("b/seed=3", self.curve(length=5))
        self.assertRegex(self.compare(**OVER).cautions[0], "at=90 .*keeps 7 of 8 runs")
        self.follow("lengths", OVER, {"at": 90})
        self.follow("budget", OVER | {"at": 90}, {"exclude": ["b/seed=3"]})

    def test_a_stub_beside_one_rival_has_no_remedy(self):
        self.log("a", self.curve(length=100))
        self.log("b", self.curve(length=3))
        self.follow("lengths", {})

    def test_one_point_at_the_number_of_each_trial(self):
        for number in range(6):
            self.log(f"trial-{number}", number / 7, [number])
        self.assertEmpty(self.compare().cautions)

    def test_later_rounds(self):
        for number, name in itertools.product(range(2), ("dnn", "linear")):
            self.log(f"t{number}_{name}", steps=range(10 * number + 1, 10 * number + 11))
        verdict = self.follow("lengths", {}, {"names": "t{round}_{method}", "across": "round"})
        self.assertEqual(list(verdict.tasks), ["0", "1"])

    def test_equal_epochs_at_different_batch_sizes(self):
        for size in (1, 4):
            self.log(f"batch{size}", steps=range(size, 11 * size, size), epoch=range(10))
        self.follow("lengths", {}, {"axis": "epoch"})

    def test_a_run_that_logs_seldom(self):
        self.log("seldom", [9, 3, 1], [0, 100, 200])
        self.log("often", [9, 4, 2], [0, 100, 190])
        self.follow("stale", {"at": "common"}, {"at": 100}, {"by": "mean"})
        self.follow("lengths", {}, {"at": 100})

    def test_windows(self):
        for name, every in (("often", 1000), ("seldom", 5000)):
            self.log(name, np.arange(0, 100_001, every) / 200, range(0, 100_001, every))
        verdict = self.follow("windows", {"window": 10}, {"by": "mean", "window": 1})
        self.assertEqual([candidate.mean for candidate in verdict.candidates], [250, 250])
        self.follow("few points", {"window": 50}, {"window": 21})

    def test_a_gap_at_the_deciding_step(self):
        self.grid()
        self.log("c/seed=0", [1, math.nan, *range(8)])
        self.follow("gaps", {"at": 1}, {"exclude": ["c/seed=0"]})

    def test_splits(self):
        for name, split in itertools.product("ab", ("train", "valid")):
            self.log(f"{name}/{split}")
        self.follow("splits", {}, {"split": "valid"})
        self.follow("splits", {"split": "train"}, {"split": "valid"})

    def test_seeds_as_files(self):
        for name, _ in itertools.product("ab", range(3)):
            self.log(name)
        self.assertLen(self.follow("hidden", {}, {"by_file": True}).candidates, 6)

    def test_episodes_that_end_on_one_step(self):
        self.log("a", range(16), np.arange(16) // 8)
        self.follow("hidden", {}, {"raw": True})
        self.follow("hidden", {"merge": True}, {"raw": True, "merge": False})
        self.assertEqual(self.compare(raw=True, window=8).candidates[0].mean, 11.5)

    def test_steps_that_go_back_within_a_file(self):
        self.log("a", [1, 2, 3], [0, 9, 5])
        self.follow("hidden", {}, {"merge": True})

    def test_a_point_that_is_logged_three_times_alike_is_quiet(self):
        self.log("a", np.repeat([3, 2, 1], 3), np.arange(9) // 3)
        self.assertEmpty(self.compare().cautions + self.compare(merge=True).cautions)

    def test_a_glob_that_matches_no_run(self):
        self.grid()
        verdict = self.follow("unmatched exclude", OVER | {"exclude": "a"}, {"exclude": ["a/*"]})
        self.assertEqual([candidate.name for candidate in verdict.candidates], ["b"])
        self.follow("unmatched exclude", OVER | {"exclude": ["a/seed=0", "c*"]})
        self.follow("unmatched runs", OVER | {"runs": ["a/*", "B/*"]})
        for globs in (["a/seed=0", "*=1"], "b/*"):
            self.assertNotIn("unmatched exclude", self.kinds(self.compare(**OVER, exclude=globs)))

    def test_a_ceiling(self):
        for (name, start), seed in itertools.product((("fast", 400), ("slow", 100)), range(3)):
            self.log(f"{name}/seed={seed}", [0, start + seed, 500 - (name == "slow"), 500])
        verdict = self.follow("ceiling", OVER | {"mode": "max"}, {"by": "mean"}, {"reach": 500})
        self.assertEqual(verdict.winner.name, "fast")

    def test_a_wild_seed(self):
        noise = np.linspace(0, 0.1, 10)
        self.seeds(a=1 + noise, b=[*(1.5 + noise[:9]), 27])
        self.assertIsNone(self.compare(**OVER, ideal=None).winner)
        self.assertIn("Look first at 'b/seed=9'", self.compare(**OVER, ideal=None).advice)
        self.assertEqual(self.follow("wild", OVER, {"statistic": "iqm"}).winner.name, "a")

    def test_under_five_runs_there_is_no_interquartile_mean(self):
        self.seeds(a=[1, 1.1, 1.2], b=[2, 2.1, 50])
        self.follow("wild", OVER)
        self.follow("few for iqm", OVER | {"statistic": "iqm"}, {"statistic": "mean"})

    def test_pairs_with_no_noise(self):
        self.seeds(a=[1, 2], b=[1.25, 2.25])
        self.follow("even pairs", OVER | {"paired": True}, {"paired": False})

    def test_repeats_beyond_the_fewest(self):
        for env, name, seed in itertools.product("xy", "ab", range(2)):
            self.log(f"env={env}/{name}/seed={seed}")
        self.log("env=x/a/seed=7")
        self.follow("surplus", OVER | {"across": "env"}, {"exclude": ["env=x/a/seed=7"]})


if __name__ == "__main__":
    absltest.main()
