import itertools
import math
import tempfile

import hypothesis
import numpy as np
import scipy.stats
from absl.testing import absltest, parameterized
from hypothesis import strategies as st

import scoped_summary as ss
from tests import support


class TestCase(support.TestCase):
    def write(self, curves, hparams=None, tag="loss"):
        """Takes a list of values, or one value, for each run."""
        with ss.Writer(self.logdir) as writer:
            for name, values in curves.items():
                for step, value in enumerate(np.atleast_1d(values)):
                    writer.run(name).scalar(tag, value, step)
            for name, values in (hparams or {}).items():
                writer.run(name).hparams(values)

    def seeds(self, **candidates):
        self.write({f"{c}/seed={n}": v for c, vs in candidates.items() for n, v in enumerate(vs)})

    def compare(self, **options):
        return ss.compare(self.logdir, "loss", **{"mode": "min", **options})

    def groups(self, **options):
        return {each.name: each.runs for each in self.compare(**options).candidates}

    def assertCautions(self, verdict, *patterns):
        self.assertLen(verdict.cautions, len(patterns), verdict.cautions)
        for caution, pattern in zip(verdict.cautions, patterns, strict=True):
            self.assertRegex(caution, pattern)


class StatisticsTest(TestCase):
    @hypothesis.settings(support.SEEDED, max_examples=25)
    @hypothesis.given(
        st.integers(0, 2**32), st.booleans(), st.sampled_from(["min", "max"]), st.floats(0.6, 0.99)
    )
    def test_agrees_with_scipys_own_tests(self, seed, paired, mode, confidence):
        random, self.logdir = np.random.default_rng(seed), tempfile.mkdtemp(dir=self.top)
        sizes = [4] * 4 if paired else random.integers(2, 6, 4)
        self.seeds(
            **{f"c{i}": random.normal(i, random.uniform(0.1, 1), n) for i, n in enumerate(sizes)}
        )
        verdict = self.compare(
            over="seed", mode=mode, paired=paired, confidence=confidence, method="welch"
        )
        options = {"alternative": "less" if mode == "min" else "greater"}
        test, options = (
            (scipy.stats.ttest_rel, options)
            if paired
            else (scipy.stats.ttest_ind, {**options, "equal_var": False})
        )
        for each in verdict.candidates:
            others = (other for other in verdict.candidates if other is not each)
            least = min(test(other.values, each.values, **options).pvalue for other in others)
            self.assertEqual(each.could_be_best, least >= (1 - confidence) / 3)
            interval = scipy.stats.ttest_1samp(each.values, 0).confidence_interval(confidence)
            np.testing.assert_allclose((each.low, each.high), interval, atol=1e-9)

    def test_a_worked_example(self):
        self.seeds(a=[1, 2, 3], b=[11, 12, 13])
        verdict = self.compare(over="seed")
        self.assertEqual(
            (verdict.winner.name, verdict.winner.mean, verdict.winner.std), ("a", 2, 1)
        )
        self.assertAlmostEqual(verdict.winner.high, 2 + 4.302653 / math.sqrt(3), places=5)
        self.assertEmpty(verdict.cautions)
        self.assertEqual(
            str(verdict),
            "#     candidate  n  loss  95% interval\n"
            "1  *  a          3     2  -0.4841 to 4.484\n"
            "2     b          3    12  9.516 to 14.48\n\n"
            "'a' wins: every other candidate is ruled out at 95% confidence.\nTake 'a'.",
        )
        self.assertEqual(verdict.to_pandas()["could_be_best"].tolist(), [True, False])

    def test_the_luckiest_seed_does_not_win(self):
        self.seeds(
            a=[0.09, 0.08, 0.1, 0.1, 0.12],
            b=[0.075, 0.11, 0.115, 0.12, 0.12],
            c=[0.5, 0.6, 0.5, 0.6, 0.5],
        )
        verdict = self.compare(over="seed")
        self.assertIsNone(verdict.winner)
        self.assertEqual(
            verdict.sentence, "No clear winner: 'a' and 'b' could be best at 95% confidence."
        )

    def test_pairing_sees_through_shared_noise_and_needs_equal_seeds(self):
        self.seeds(a=[1, 5, 9], b=[1.5, 5.6, 9.4])
        self.assertIsNone(self.compare(over="seed").winner)
        self.assertEqual(self.compare(over="seed", paired=True).winner.name, "a")
        self.seeds(c=[1, 2])
        with self.assertRaisesRegex(ValueError, "'c' lacks '2'"):
            self.compare(over="seed", paired=True)

    @parameterized.parameters(
        ({"a": [1, 2]}, "a", "a"),
        ({"a": [1], "b": [50, 51], "c": [90]}, "abc", None),
        ({"a": [0, math.nan], "b": [5, 6]}, "ba", None),
        ({"a": [0.1] * 3, "b": [0.1] * 7}, "ab", None),
        ({"a": [1, 1], "b": [2, 2]}, "a", "a"),
        ({"a": [math.nan]}, "", None),
        ({"a": [0, -math.inf], "b": [5, 6]}, "ba", None),
    )
    def test_edges(self, candidates, left, winner):
        self.seeds(**candidates)
        verdict = self.compare(over="seed")
        self.assertEqual("".join(c.name for c in verdict.candidates if c.could_be_best), left)
        self.assertEqual(verdict.winner and verdict.winner.name, winner)

    def test_pairs_with_no_noise_get_a_caution(self):
        self.seeds(a=[1, 2], b=[1.25, 2.25])
        self.assertCautions(self.compare(over="seed", paired=True), "'a' leads a rival by the same")

    def test_equal_sums_tie(self):
        self.seeds(a=[2, 2, 3], b=[1, 3, 3])
        self.assertEqual(self.compare(over="seed").places(), ["1=", "1="])

    @parameterized.parameters((0.99991, 0.99994), (12378, 12381), (120000, 250000))
    def test_the_table_has_digits_enough(self, *means):
        self.seeds(a=[means[0]] * 2, b=[means[1]] * 2)
        rows = self.compare(over="seed").table().rows
        self.assertEqual([row[4] for row in rows], list(map(str, means)))

    def test_a_notebook_shows_names_as_text(self):
        self.write({"a": 1, "b": 1}, {"a": {"seed": 0, "x": "<b>"}, "b": {"seed": 0, "x": "i"}})
        page = self.compare(over="seed")._repr_html_()
        self.assertRegex(page, ">1=<.*x=&lt;b&gt;")


class ValueTest(TestCase):
    @parameterized.parameters(
        ({}, 6, 5),
        ({"by": "best"}, 1, 2),
        ({"at": 3}, 4, 3),
        ({"window": 2}, 4, 5),
        ({"window": 2, "by": "best"}, 2, 2),
        ({"window": 3, "by": "best", "at": 4}, 7 / 3, 4),
    )
    def test_one_value_for_each_run(self, options, value, step):
        self.write({"a": [1e30, 3, 1, 4, 2, 6]})
        (candidate,) = self.compare(**options).candidates
        self.assertAlmostEqual(candidate.mean, value)
        self.assertEqual(candidate.steps, [step])

    def test_selects_on_one_split_and_reports_another(self):
        self.write({"a/valid": [3, 1, 2], "a/test": [30, 10, 20], "b/valid": [9, 5, 7]})
        with ss.Writer(self.logdir).run("b/test") as run:
            run.scalar("loss", 50, 99)
        verdict = self.compare(split="valid", by="best", show="loss", show_split="test")
        self.assertEqual([each.shown for each in verdict.candidates], [{"loss": 10}, {"loss": 50}])
        self.assertEmpty(verdict.cautions)

    def test_where(self):
        self.write(
            {"a": 1, "b": 2}, {"a": {"opt": "sgd", "lr": 0.1}, "b": {"opt": "adam", "lr": 0.1}}
        )
        self.assertEqual(self.groups(where={"opt": "adam", "lr": "1e-1"}), {"b": ["b"]})
        self.assertRaisesRegex(ValueError, "'sgd' and 'adam'", self.compare, where={"opt": "Adam"})
        self.assertRaisesRegex(ValueError, "'lr' and 'opt'", self.compare, where={"rate": 1})

    @parameterized.parameters(
        ({"at": "last"}, "a step or 'common'"),
        ({"at": 99}, "longest ends at 0"),
        ({"window": 0}, "at least 1"),
        ({"confidence": 95}, "such as 0.95"),
        ({"ignore": "("}, "regular expression"),
        ({"paired": True}, 'over="seed"'),
        ({"over": "fold"}, "No run has 'fold'"),
        ({"mode": "low"}, "'min' or 'max'"),
    )
    def test_mistakes(self, options, pattern):
        self.write({"a": 1})
        self.assertRaisesRegex(ValueError, pattern, self.compare, **options)


class GroupingTest(TestCase):
    @parameterized.parameters(
        ("dqn/seed={}", {}, "dqn"),
        ("Seed-{}/dqn", {}, "dqn"),
        ("seed_{}_Pendulum/SAC_1", {}, "Pendulum/SAC_1"),
        ("lr=0.1, seed={}, wide", {}, "lr=0.1, wide"),
        ("reseed7_seed{}", {}, "reseed7"),
        ("shift/-1/seed={}_-2", {}, "shift/-1/-2"),
        ("net/dropout=0.{}", {"over": "dropout"}, "net"),
        ("PPO_{}/a", {"ignore": r"\d*", "over": None}, "PPO/a"),
        ("dqn_seed{0}_v2_04-07_21-4{0}", {"ignore": r"_\d\d-\d\d.*"}, "dqn_v2"),
        ("env__ppo__{0}__17410000{0}", {"ignore": r"__\d+", "over": None}, "env__ppo"),
    )
    def test_by_name(self, pattern, options, name):
        runs = [pattern.format(seed) for seed in (2, 10)]
        self.write(dict(zip(runs, (1, 2), strict=True)))
        self.assertEqual(self.groups(**{"over": "seed", **options}), {name: runs})

    def test_by_hyperparameters(self):
        settings = itertools.product((0.1, 0.5), range(2), range(2))
        hparams = {
            f"version_{n}": {
                "lr": lr,
                "train/seed": seed,
                "fold": fold,
                "output_dir": f"o{n}",
                "w": 8,
            }
            for n, (lr, seed, fold) in enumerate(settings)
        }
        self.write({run: number for number, run in enumerate(hparams)}, hparams)
        verdict = self.compare(over=["seed", "fold"])
        self.assertEqual(
            [(c.name, len(c.runs)) for c in verdict.candidates], [("lr=0.1", 4), ("lr=0.5", 4)]
        )
        self.assertEqual(
            (verdict.candidates[0].hparams, verdict.cautions), ({"lr": 0.1, "w": 8}, [])
        )

    def test_doubts_are_voiced(self):
        hparams = {
            "cnn": {"seed": 0},
            "mlp": {"seed": 1},
            "x/seed0": {"lr": 1},
            "x/seed1": {"lr": 2},
        }
        self.write({"cnn": 1, "mlp": 2, "x/seed0": 3, "x/seed1": 4, "baseline": 5}, hparams)
        self.assertCautions(
            self.compare(over="seed"),
            "no seed in 'baseline'",
            "'cnn' and 'mlp' are joined.*ignore=",
            "of 'x' differ in 'lr'",
        )

    @parameterized.parameters(
        (["seed1/a_seed2"], "'seed1/a_seed2' has 'seed' twice.*ignore="),
        (["a_seed1", "a_seed01"], "'a_seed0?1' and 'a_seed0?1'.*same seed 1.*runs="),
    )
    def test_what_is_ambiguous_is_refused(self, runs, pattern):
        self.write(dict.fromkeys(runs, 1))
        self.assertRaisesRegex(ValueError, pattern, self.compare, over="seed")


class CautionTest(TestCase):
    def test_a_killed_run_does_not_win_in_silence(self):
        self.write({"killed": [1.1, 0.5, 0.28], "whole": [1, 0.4, 0.2, 0.25, 0.3, 0.35]})
        self.assertCautions(self.compare(), "at step 2.*'whole' would lead")
        self.assertEqual(list(self.groups(at="common")), ["whole", "killed"])
        self.assertCautions(self.compare(at="common"))
        self.assertCautions(self.compare(at=4), "Left out 'killed'")

    def test_a_trial_that_died_before_its_first_validation(self):
        self.write({"a": 1, "a/valid": 1, "died": 1, "keras/train": 1}, {"": {"shared": 1}})
        self.assertCautions(
            self.compare(split="valid"), "'died' and 'keras' logged no 'loss' in 'valid'"
        )

    def test_training_values(self):
        self.write(
            {"overfit/train": 0.01, "overfit/valid": 0.9, "good/train": 0.2, "good/valid": 0.25}
        )
        self.assertCautions(self.compare(), 'splits are ranked together.*split="valid"')
        self.assertCautions(self.compare(split="train"), 'Training values.*split="valid"')
        self.assertCautions(self.compare(split="valid"))

    @parameterized.parameters("valid", "holdout", "eval_0", "unseen")
    def test_a_split_beneath_the_training_values(self, split):
        self.write({"overfit": 0.01, f"overfit/{split}": 0.9, "good": 0.2, f"good/{split}": 0.25})
        self.assertCautions(self.compare(), f'ranked together.*split="{split}"')

    def test_a_split_that_was_not_read(self):
        self.write({"a": 0.01, "a/valid": 0.9})
        verdict = ss.compare(ss.read(self.logdir, runs="a"), "loss", mode="min")
        self.assertCautions(verdict, 'Training values.*split="valid"')

    def test_trials_that_are_named_like_splits(self):
        self.write({"dev_model": 1, "big_model": 2, "test_3": 3})
        self.assertCautions(self.compare())

    def test_splits_are_not_taken_for_repeats(self):
        self.write({"v0": 1, "v0/test": 2}, {"v0": {"seed": 0}})
        self.assertRaisesRegex(ValueError, 'split="test"', self.compare, over="seed")

    def test_runs_that_log_at_other_intervals(self):
        with ss.Writer(self.logdir) as writer:
            writer.run("seldom").series("loss", [9, 3, 1], [0, 100, 200])
            writer.run("often").series("loss", [9, 4, 2], [0, 100, 190])
        self.assertCautions(self.compare(), "at step 190.*'often' would lead. Pass at=")
        self.assertCautions(
            self.compare(at="common"), "'seldom' logged nothing between step 100.*at=100"
        )
        self.assertCautions(self.compare(at=100))

    @parameterized.parameters({"window": 2}, {"at": 1})
    def test_a_nan_that_the_run_recovered_from(self, **options):
        self.write({"good": [1, math.nan, 0.1], "bad": [9, 9, 9]})
        self.assertCautions(self.compare(**options), "'good' diverged")

    def test_how_runs_ended(self):
        self.write({"done": 1, "pruned": 1, "failed": 1, "live": 1, "nan": math.nan})
        with ss.Writer(self.logdir) as writer:
            for run, status in {
                "done": "done",
                "pruned": "pruned",
                "failed": "failed",
                "nan": "done",
            }.items():
                writer.run(run).finish(status)
        self.assertCautions(
            self.compare(),
            "'pruned' ended as pruned",
            "'live' did not finish",
            "'failed' ended as failed",
            "'nan' diverged",
        )
        self.assertCautions(self.compare(at=0), "'failed'.*disqualifies", "diverged")

    def test_a_plain_ranking_does_not_load_scipy(self):
        self.write({"a": 1, "b": 2})
        self.run_python("ss.compare(logdir, 'loss', mode='min'); assert 'scipy' not in sys.modules")


if __name__ == "__main__":
    absltest.main()
