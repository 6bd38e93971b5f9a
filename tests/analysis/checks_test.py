"""A caution must matter, and its advice must work, in Python and in the command."""

import errno
import itertools
import os
import shlex
import warnings

import numpy as np
from absl.testing import absltest, parameterized

from scoped_summary.analysis.advice import UsageError, in_python
from scoped_summary.cli.spelling import as_flags
from tests import study_support

OVER = {"over": "seed"}


class ChecksTest(study_support.TestCase):
    def follow(self, kind, arguments, *expected, tag="loss"):
        """Checks a caution's remedies, and that each removes it. Returns the first's verdict."""
        (caution,) = (c for c in self.compare(tag, **arguments).checks if c.kind == kind)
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
                if v not in (None, []) and (k, v) != ("paired", False)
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
        models = [form.format(18), form.format(50)]
        verdict = self.follow("unlike names", OVER, {"words": {"model": models}}, {"ignore": ".+"})
        self.assertEqual([len(candidate.runs) for candidate in verdict.candidates], [3, 3])

    def test_equal_settings_under_different_names(self):
        for name, seed in itertools.product(("baseline", "ours"), range(2)):
            self.log(f"{name}_{seed}", hparams={"seed": seed})
        apart, _ = self.mend(OVER, {"words": {"model": ["baseline", "ours"]}}, {"reruns": "latest"})
        self.assertLen(apart, 2)

    def test_a_grid_under_each_of_several_names(self):
        for model, (number, (rate, seed)) in itertools.product(
            ("cnn", "mlp"), enumerate(itertools.product((1, 2), (0, 1)))
        ):
            self.log(f"{model}/version_{number}", hparams={"seed": seed, "lr": rate})
        self.mend(OVER, {"words": {"model": ["cnn", "mlp"]}}, {"reruns": "latest"})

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
        self.follow("tasks", OVER, {"across": "env"}, {"across": False})

    def test_tasks_that_only_the_names_have(self):
        for env, algo, seed in itertools.product(("Ant-v4", "Hop-v4"), ("ppo", "sac"), range(2)):
            self.log(f"{env}/{algo}/seed={seed}")
        by_words = {"words": {"env": ["Ant-v4", "Hop-v4"]}, "across": "env"}
        self.follow("tasks", OVER, by_words, {"across": False})

    def test_settings_that_differ_within_a_candidate(self):
        for seed in range(2):
            self.log(f"a/seed={seed}", hparams={"lr": seed})
        self.follow("unlike settings", OVER)

    def test_a_setting_that_keeps_every_run_apart(self):
        for gpu, (name, seed) in enumerate(itertools.product("ab", range(2))):
            self.log(f"version_{gpu}", hparams={"model": name, "seed": seed, "gpu": gpu})
        self.assertLen(self.follow("parted", OVER, {"over": ["seed", "gpu"]}).candidates, 2)

    @parameterized.parameters(
        ("names", {"names": "{m}/seed={seed}", **OVER}),
        ("field", {"where": {"seed": 0}}),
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

    @parameterized.parameters("pruned", "failed", "unfinished")
    def test_how_a_run_ended(self, ending):
        for name in "ab":
            self.log(name, status="done")
        self.log("c", status=None if ending == "unfinished" else ending)
        self.follow(ending, {}, {"exclude": ["c"]})

    def test_lengths_that_change_nothing_are_not_mentioned(self):
        for number in range(6):
            self.log(f"trial{number}", self.curve(number, length=40 - 5 * number))
        self.assertEmpty(self.compare().cautions)

    def test_lengths_that_decide(self):
        for seed in range(3):
            self.log(f"long/seed={seed}", np.linspace(9, 1, 101) + seed / 100)
            self.log(f"short/seed={seed}", np.linspace(9, 2, 71) + seed / 100)
        self.assertRegex(self.compare(**OVER).cautions[0], "at step 70.*'short' would win")
        self.assertEqual(self.follow("lengths", OVER, {"at": "common"}).winner.name, "short")
        self.log("short/seed=3", [9, 8, 7])
        self.follow("budget", OVER | {"at": 70}, {"exclude": ["short/seed=3"]})

    def test_no_remedy_discards_most_of_the_training(self):
        self.log("long", np.linspace(9, 1, 101))
        self.log("short", np.linspace(9, 2, 21))
        self.follow("lengths", {})

    def test_one_point_at_the_number_of_each_trial(self):
        for number in range(6):
            self.log(f"trial-{number}", number / 7, [number])
        self.assertEmpty(self.compare().cautions)

    def test_equal_epochs_at_different_batch_sizes(self):
        for size, level in ((1, 1), (4, 0.9)):
            steps = range(size, 11 * size, size)
            self.log(f"batch{size}", self.curve(level), steps, epoch=range(10))
        self.assertEmpty(self.compare().cautions)

    def test_a_run_that_logs_seldom(self):
        self.log("seldom", [9, 3, 1], [0, 100, 200])
        self.log("often", [9, 4, 2], [0, 100, 190])
        self.follow("stale", {"at": "common"}, {"at": 100})

    def test_a_window_that_is_longer_than_a_run(self):
        self.log("a", range(21))
        self.log("b", range(30))
        self.follow("few points", {"window": 25}, {"window": 21})

    def test_splits(self):
        for name, split in itertools.product("ab", ("train", "valid")):
            self.log(f"{name}/{split}")
        self.follow("splits", {}, {"split": "valid"})
        self.follow("splits", {"split": "train"}, {"split": "valid"})

    def test_seeds_as_files(self):
        for name, _ in itertools.product("ab", range(3)):
            self.log(name)
        self.assertLen(self.follow("hidden", {}, {"by_file": True}).candidates, 6)

    def test_episodes_that_end_on_one_step_all_count(self):
        self.log("a", range(16), np.arange(16) // 8)
        verdict = self.compare(window=8)
        self.assertEqual((verdict.candidates[0].mean, verdict.cautions), (11.5, []))

    def test_points_that_came_out_of_order(self):
        self.log("a", [1, 2, 3], [0, 9, 5])
        self.follow("hidden", {}, {"merge": True})

    def test_steps_that_wrap_get_no_advice_to_merge(self):
        self.log("a", np.linspace(9, 1, 150), np.r_[0:100, 30:80])
        self.assertNotIn("merge", " ".join(self.compare().cautions))

    def test_hidden_points_that_change_nothing_are_not_mentioned(self):
        self.log("a", np.linspace(9, 1, 170), np.r_[0:70, 50:150])
        self.assertEmpty(self.compare().cautions)

    def test_a_budget_that_leaves_out_the_best(self):
        for seed in range(3):
            self.log(f"fast/seed={seed}", self.curve(0, length=90))
            self.log(f"slow/seed={seed}", self.curve(1, length=101))
        self.assertIsNone(self.compare(**OVER, at=100).winner)
        self.assertEqual(
            self.follow("budget", OVER | {"at": 100}, {"at": "common"}).winner.name, "fast"
        )

    def test_a_leader_by_its_last_point_alone(self):
        for (name, level, last), seed in itertools.product((("a", 0, 2), ("b", 3, 0)), range(3)):
            self.log(f"{name}/seed={seed}", [*self.random.normal(level, 1, 199), last + seed])
        self.assertEqual(self.follow("noisy", OVER, {"window": 20}).winner.name, "a")

    def test_a_rerun_that_was_aborted(self):
        self.grid(length=100)
        for seed in range(3):
            self.log(f"a/seed={seed}", [9, 8, 7 + seed / 100])
        verdict = self.compare(**OVER)
        self.assertEqual((verdict.winner, verdict.is_settled), (None, False))
        self.assertIn('reruns="longest"', verdict.advice)
        winners = [self.compare(**OVER, reruns=rule).winner.name for rule in ("longest", "latest")]
        self.assertEqual(winners, ["a", "b"])

    def test_a_folder_that_cannot_be_listed(self):
        self.grid()
        self.log("best/seed=0")
        self.log(".hidden/seed=0")
        scan = os.scandir

        # Permissions do not stop the superuser, whom tests often run as.
        def refusing(path):
            if os.path.basename(os.path.normpath(path)) in ("best", ".hidden"):
                raise PermissionError(errno.EACCES, "Permission denied", os.fspath(path))
            return scan(path)

        with absltest.mock.patch("os.scandir", refusing), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            verdict = self.compare(**OVER)
            self.assertIsNone(verdict.winner)
            self.assertRegex(verdict.sentence, "^No winner can be named. 'best' could not be read")
            self.assertEqual(self.compare(**OVER, exclude="best").winner.name, "a")
            self.command("check", self.logdir, status=1)
            self.command("report", self.logdir, "loss", "--min", "-o", self.top / "page.html")
        self.assertIn("could not be read", (self.top / "page.html").read_text("utf-8"))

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

    def test_a_wild_seed(self):
        noise = np.linspace(0, 0.1, 10)
        self.seeds(a=1 + noise, b=[*(1.5 + noise[:9]), 27])
        self.assertIsNone(self.compare(**OVER, ideal=None).winner)
        self.assertIn("Look first at 'b/seed=9'", self.compare(**OVER, ideal=None).advice)
        self.assertEqual(self.follow("wild", OVER, {"statistic": "iqm"}).winner.name, "a")

    def test_under_five_runs_there_is_no_interquartile_mean(self):
        self.seeds(a=[1, 1.1, 1.2], b=[2, 2.1, 50])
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
