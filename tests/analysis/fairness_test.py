"""How a run was logged never decides who wins, and the answer says what it rests on."""

import itertools
import json
import math

import numpy as np
import scipy.stats
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import study_support

OVER = {"over": "seed"}


class LoggingTest(study_support.TestCase):
    def test_a_threshold_meets_values_as_they_were_stored(self):
        self.log("exact", [0.5, 0.95, 0.95], [0, 10, 20])
        self.log("later", [0.5, 0.9, 0.96], [0, 10, 20])
        verdict = self.compare(mode="max", reach=0.95)
        self.assertEqual([c.mean for c in verdict.candidates], [10, 20])

    def test_so_does_a_budget_on_an_axis(self):
        self.log("a", [3, 2, 1], epoch=[0.05, 0.1, 0.15])
        self.assertEqual(self.compare(axis="epoch", at=0.1).candidates[0].mean, 2)

    def test_stopping_once_good_enough_costs_nothing(self):
        for seed in range(3):
            self.log(f"fast/seed={seed}", [1] * (50 + seed) + [0.1])
            self.log(f"never/seed={seed}", self.curve(1, 100))
        self.assertEqual(self.compare(**OVER, reach=0.5, at="common").winner.name, "fast")

    def test_nothing_past_the_budget_is_shown(self):
        self.log("a", [1, 0.5, 0.75, 0.125])
        (candidate,) = self.compare(at=2).candidates
        self.assertEqual((candidate.best, candidate.last), (0.5, 0.75))

    def test_pairs_that_differ_by_rounding_tie(self):
        values = np.float32([0.31, 0.52, 0.73, 0.94])
        self.seeds(a=values, b=np.nextafter(values, np.float32(1)))
        verdict = self.compare(**OVER, paired=True)
        self.assertIsNone(verdict.winner)
        self.assertStartsWith(verdict.advice, "The leaders tie")

    def test_a_window_does_not_reach_before_since(self):
        self.log("a", [100] * 100 + [1] * 30)
        self.assertEqual(self.compare(since=100, window=20, by="best").candidates[0].steps, [119])
        self.assertEqual(self.compare(since=100, at=119, window=20).candidates[0].mean, 1)

    def test_evaluating_more_often_does_not_win(self):
        for seed, (name, every) in itertools.product(range(8), (("often", 10), ("seldom", 100))):
            steps = range(every, 1001, every)
            self.log(f"{name}/seed={seed}", self.random.normal(1, 0.1, len(steps)), steps)
        verdict = self.compare(**OVER, by="best")
        self.assertIsNone(verdict.winner)
        self.assertIn("'seldom' logged far less often", verdict.sentence)
        self.assertFalse(any(step % 100 for c in verdict.candidates for step in c.steps))

    def test_final_scores_at_different_steps_are_averaged(self):
        for seed in range(3):
            self.log(f"a/seed={seed}", seed, [100 + seed])
        self.assertEqual(ss.bands(self.logdir, "loss", **OVER)["a"].mean.tolist(), [1])
        self.command("aggregate", self.logdir, "--over", "seed", "-o", self.logdir / "means")
        self.assertEqual(ss.read(self.logdir).scalars("means/a", "loss").values.tolist(), [1])
        self.assertEqual(list(self.groups(**OVER)), ["a"])

    def test_names_are_as_they_were_typed(self):
        with ss.Writer(self.logdir) as writer:
            for name, seed in itertools.product(("dnn:16", "dnn:32"), range(2)):
                writer.run(f"{name}/seed={seed}").scalar("loss", seed, 0)
        verdict = self.compare(**OVER)
        self.assertEqual([c.name for c in verdict.candidates], list(verdict.more))
        self.assertEqual(list(verdict.more), ["dnn:16", "dnn:32"])

    def test_a_negative_setting_stays_a_number_in_csv(self):
        self.log("a", hparams={"depth": -1, "formula": "-1+2"})
        self.log("b", hparams={"depth": 2, "formula": "x"})
        for text in (
            self.rank("loss", "--format", "csv"),
            self.command("export", self.logdir, "--hparams"),
        ):
            self.assertIn(",-1,'-1+2", text)


class RuleTest(study_support.TestCase):
    @parameterized.parameters(True, False)
    def test_folds_widen_the_error(self, paired):
        for name, repeat, fold in itertools.product("ab", range(2), range(5)):
            self.log(f"{name}/rep={repeat}/fold={fold}", self.random.normal())
        verdict = self.compare(over=["rep", "fold"], paired=paired, baseline="a", method="welch")
        values, factor = {c.name: np.array(c.values) for c in verdict.candidates}, 1 / 10 + 1 / 4
        first = verdict.candidates[0]
        expected = scipy.stats.t.isf(0.025, 9) * math.sqrt(first.std**2 * factor)
        self.assertAlmostEqual(first.high - first.mean, expected)
        band = ss.bands(self.logdir, "loss", over=["rep", "fold"])[first.name]
        self.assertAlmostEqual(band.high[-1], first.high)
        if paired:
            error = math.sqrt(np.var(values["b"] - values["a"], ddof=1) * factor)
            value, _, high, *_ = verdict.differences["b"]
            self.assertAlmostEqual(high - value, scipy.stats.t.isf(0.025, 9) * error)
        self.assertIn("Nadeau and Bengio", verdict.sentence)

    def test_one_diverged_run_proves_nothing(self):
        self.seeds(a=[1, 1.2, math.nan], b=[1.1, 0.9, 1.3])
        verdict = self.compare(**OVER)
        self.assertEqual((verdict.winner, sorted(verdict.more)), (None, ["a", "b"]))
        self.assertIn("1 of the 3 runs of 'a' diverged", verdict.sentence)
        self.assertTrue(math.isnan(verdict.candidates[-1].mean))

    def test_the_finite_runs_decide_for_a_candidate_too(self):
        self.seeds(a=[1, 1.01, 1.02, math.nan], b=[5, 5.01, 5.02, 5.03])
        self.assertEqual(self.compare(**OVER).winner.name, "a")
        self.assertIn("**1.01 (1 diverged)**", self.compare(**OVER).to_markdown())

    def test_diverging_too_often_rules_a_candidate_out(self):
        self.seeds(a=[0.1, 0.11, *[math.nan] * 8], b=1 + np.arange(10) / 100, c=[math.nan] * 2)
        self.assertEqual(self.compare(**OVER).winner.name, "b")

    def test_trimming_drops_a_diverged_run_as_the_worst(self):
        self.seeds(a=[1, 2, 3, 4, math.nan], b=[5, 6, 7, 8, 9])
        self.assertEqual(self.compare(**OVER, statistic="iqm").candidates[0].mean, 3)

    @parameterized.parameters(("loss", None), ("val_mse", "a"), ("cross_entropy", "a"))
    def test_only_a_named_measure_has_a_bound(self, tag, winner):
        rows = {"a": (0.019, 0.02, 0.021), "b": (0.05, 0.4, 1.3)}
        for name, seed in itertools.product(rows, range(3)):
            self.log(f"{name}/seed={seed}", rows[name][seed], tag=tag)
        self.assertEqual(self.compare(tag, **OVER).to_dict()["winner"], winner)
        self.assertEqual(self.compare(tag, **OVER, ideal=0).winner.name, "a")


class NextStepTest(study_support.TestCase):
    def test_a_search_is_confirmed_by_fresh_runs(self):
        for number in range(20):
            self.log(f"trial{number}", 0.1 + number / 10)
        for name, count in self.compare().more.items():
            level = 0.15 if name == "trial1" else 0.9
            self.seeds(**{name: level + np.arange(count) / 100})
        verdict = self.compare(**OVER)
        self.assertEqual((verdict.winner.name, verdict.cautions), ("trial1", []))
        self.assertAlmostEqual(verdict.winner.mean, 0.16)
        self.assertLen(verdict.winner.runs, 4)
        self.assertLen(verdict.candidates, 20)
        self.assertIn("Only the fresh repeats", verdict.sentence)
        suggested = json.loads(self.command("study", self.logdir, "--json"))["command"]
        self.assertEqual(suggested[2:], ["loss", "--min", "--over", "seed"])

    def confirmed_search(self):
        for number in range(8):
            self.log(f"t{number}", number / 10, test=[0], hparams={"kind": min(number, 3)})
        for number, seed in itertools.product((0, 1), (1, 2, 3)):
            self.log(f"t{number}/seed={seed}", 1 + number + seed / 100, test=[seed])

    def test_the_searchs_run_is_not_in_what_is_shown(self):
        self.confirmed_search()
        verdict = self.compare(**OVER, show="test")
        self.assertEqual(verdict.winner.shown, {"test": 2})
        self.assertEqual(verdict.winner.shown_values, {"test": [0, 1, 2, 3]})
        self.assertRegex(verdict.to_markdown(), r"t0 \| 1\+3 .* 2\.0+ ± 1\.0+ ")

    @parameterized.parameters(
        {"runs": ["t0", "t0/*", "t1", "t1/*"]},
        {"exclude": ["t[2-7]"]},
        {"where": {"kind": 0}},
    )
    def test_leaving_out_the_other_trials_does_not_undo_the_search(self, **filters):
        self.confirmed_search()
        first = self.compare(**OVER, **filters).candidates[0]
        self.assertEqual(first.search_run, "t0")
        self.assertAlmostEqual(first.mean, 1.02)
        self.assertIn("1+3", self.rank(**OVER, **filters))

    def test_trials_that_lost_the_search_do_not_keep_a_baseline_open(self):
        self.confirmed_search()
        verdict = self.compare(**OVER, baseline="t1")
        self.assertEqual((verdict.more, verdict.advice), ({}, "Take 't0' over the baseline."))

    def test_a_filter_makes_no_search_of_other_runs(self):
        for name in ("a", "b", "debug"):
            self.log(name, 5)
        self.seeds(a=[1, 1.1], b=[2, 2.1])
        verdict = self.compare(**OVER, exclude="debug")
        self.assertEqual([candidate.search_run for candidate in verdict.candidates], [None, None])

    @parameterized.parameters([[3]], [[3, 3.1, 3.2]])
    def test_a_baseline_that_is_logged_afterwards_does_not_undo_the_search(self, values):
        self.confirmed_search()
        self.seeds(base=values)
        verdict = self.compare(**OVER, baseline="base")
        self.assertEqual({c.search_run for c in verdict.candidates}, {"t0", "t1", None})
        self.assertEqual(verdict.more, {"base": 3} if len(values) == 1 else {})

    def test_pairing_asks_for_no_repeats_of_the_trials_that_lost(self):
        for number in range(8):
            self.log(f"t{number}", number / 10)
        self.seeds(t0=[1, 2, 3], t1=[2, 1, 3.1])
        self.assertEqual(self.compare(**OVER, paired=True).more, {"t0": 3, "t1": 3})

    def test_a_search_is_confirmed_over_all_tasks(self):
        for task, number in itertools.product("xy", range(8)):
            self.log(f"env={task}/t{number}", number / 100)
        for task in "xy":
            self.seeds(**{f"env={task}/t{n}": 1 + n + np.arange(3) / 100 for n in (0, 1)})
        self.assertEqual(self.compare(**OVER, across="env").winner.name, "t0")
        verdict = self.compare(**OVER, across="env", baseline="t1")
        self.assertEqual(verdict.advice, "Take 't0' over the baseline.")
        self.assertRegex(verdict.sentence, "'t0' is better than the baseline. That leaves out 6")

    def test_more_folds_are_counted_in_whole_cross_validations(self):
        for name, rep, fold in itertools.product("ab", range(2), range(5)):
            self.log(f"{name}/rep={rep}/fold={fold}", fold + 0.5 * (name == "b"))
        verdict = self.compare(over=["rep", "fold"], baseline="a")
        self.assertEqual(verdict.more, {"a": 10, "b": 10})
        self.assertStartsWith(verdict.advice, "Run 2 more repeats of all 5 folds for each of 'a'")

    def test_a_baseline_with_one_run_is_what_needs_repeats(self):
        self.log("base", 0.9)
        self.seeds(new=np.linspace(0.2, 0.3, 24))
        verdict = self.compare(**OVER, baseline="base")
        self.assertEqual(verdict.more, {"base": 3})
        self.assertIn("The baseline has one run", verdict.sentence)
        self.assertStartsWith(verdict.advice, "Run 3 more seeds of 'base'")

    def test_a_difference_stands_beside_the_values_that_it_is_of(self):
        self.confirmed_search()
        markdown = self.compare(**OVER, baseline="t1", show="test").to_markdown()
        self.assertIn("| loss | difference | 95% interval | outcome | test |", markdown)

    def test_it_says_what_more_seeds_would_buy(self):
        self.seeds(a=[1, 1.1, 1.2], b=[1.05, 1.15, 1.25])
        verdict = self.compare(**OVER, looks=2)
        self.assertBetween(verdict.regret_after, verdict.regret / 4, verdict.regret)
        self.assertRegex(verdict.advice, "Run 3 more seeds.*looks=4.*from 0.24 to about 0.13")

    def test_it_does_not_ask_for_seeds_that_cannot_settle_it(self):
        self.seeds(a=np.linspace(0, 1, 129), b=np.linspace(0.001, 1.001, 129))
        verdict = self.compare(**OVER)
        self.assertRegex(verdict.advice, "^More seeds would cost much.*Take 'a'")
        self.assertEqual((verdict.more["a"], verdict.regret_after > 0), (129, True))


class EarlyStoppingTest(study_support.TestCase):
    def setUp(self):
        super().setUp()
        for name, start, length in (("linear", 3, 90), ("mlp", 1, 20)):
            for seed in range(3):
                end = length + 4 * seed
                losses = np.r_[start + seed / 100, np.linspace(start, 0.2 + seed / 9, end)]
                self.log(f"{name}/seed={seed}/valid", losses + 0.01 * (name == "linear"))
                self.log(f"{name}/seed={seed}/test", seed, [end])

    def test_the_test_split_is_shown_though_lengths_differ(self):
        verdict = self.compare(**OVER, split="valid", show="loss", show_split="test")
        self.assertEqual([c.shown for c in verdict.candidates], [{"loss": 1}] * 2)
        self.assertEqual(self.kinds(verdict), ["lengths"])

    def test_the_same_leader_at_any_budget_gets_no_caution(self):
        verdict = self.compare(**OVER, split="valid", by="best")
        self.assertEqual((verdict.candidates[0].name, verdict.cautions), ("mlp", []))

    def test_models_that_stop_at_other_steps_are_not_taken_for_tasks(self):
        self.assertIsNone(json.loads(self.command("study", self.logdir, "--json"))["question"])


class SingleRunsTest(study_support.TestCase):
    def test_a_grid_says_which_setting_matters(self):
        for number, (rate, width) in enumerate(itertools.product((1, 2, 3), (8, 16))):
            hparams = {"lr": rate, "width": width, "heads": width // 4}
            self.log(f"trial{number}", [9, 0, rate + width / 64], hparams=hparams)
        verdict = self.compare()
        self.assertEqual(list(verdict.effects), ["lr", "heads, width"])
        self.assertEqual(verdict.effects["lr"], [(1, 0, 2, 2), (2, 1, 0, 2), (3, 2, 0, 2)])
        self.assertEqual([each.gap for each in verdict.effects["heads, width"]], [0, 0.125])
        self.assertRegex(self.rank(), r"(?s)loss +step +best +lr +heads +width.*lr: 1 is best")

    def test_a_random_search_gets_no_claim(self):
        for number in range(8):
            self.log(f"t{number}", hparams=dict(zip("abc", self.random.random(3), strict=True)))
        self.assertEmpty(self.compare().effects)

    def test_nor_does_one_whose_settings_depend_on_the_model(self):
        for number in range(8):
            own = {"model": "mlp", "lr": self.random.random()} if number % 2 else {"model": "sgd"}
            self.log(f"t{number}", hparams=own | {"alpha": self.random.random()})
        self.assertEmpty(self.compare().effects)

    def test_json_has_all_that_the_text_says(self):
        self.seeds(**{f"env={env}/{name}": [1, 2, math.nan] for env in "xy" for name in "ab"})
        arguments = OVER | {"across": "env", "baseline": "a"}
        verdict = self.compare(**arguments)
        document = json.loads(json.dumps(verdict.to_dict(), allow_nan=False))
        self.assertEqual(document, verdict.to_dict())
        for key in ("sentence", "advice", "cautions", "is_settled", "more"):
            self.assertEqual(document[key], getattr(verdict, key))
        printed = json.loads(self.rank("loss", "--format", "json", **arguments))
        self.assertEqual(printed["tasks"]["x"]["candidates"], document["tasks"]["x"]["candidates"])


if __name__ == "__main__":
    absltest.main()
