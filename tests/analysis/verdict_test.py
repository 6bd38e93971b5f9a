"""The rule against SciPy and the documented formulas, and what a verdict says to do next."""

import itertools
import math
import os
import pickle

import hypothesis
import numpy as np
import scipy.integrate
import scipy.stats
from absl.testing import absltest, parameterized
from hypothesis import strategies as st

import scoped_summary as ss
from scoped_summary.analysis.deciding import rule
from tests import study_support, support

T = scipy.stats.t


def samples_of(rows, *, paired=False, trim=False):
    columns = np.array([rule.summarize(list(row), trim=trim) for row in rows]).T
    return rule.Samples(*columns, np.array(rows) if paired else None)


def by_the_formulas(rows, alpha, ideal, paired):
    """Follows docs/method.md a line at a time. Lower is better, and the best comes first."""
    k, n = len(rows), [len(row) for row in rows]
    d, s2 = [size - 1 for size in n], [np.var(row, ddof=1) for row in rows]
    v, gap = np.divide(s2, n), [np.mean(row) - np.mean(rows[0]) for row in rows]
    se, df, p = [0] * k, [1] * k, [1] * k
    for i in range(1, k):
        above = range(i + 1)
        pooled = 0 if i == 1 else sum(d[j] * s2[j] for j in above) / sum(d[j] for j in above)
        se[i] = math.sqrt(max(s2[0], pooled) / n[0] + max(s2[i], pooled) / n[i])
        df[i] = sum(v[j] for j in above) ** 2 / sum(v[j] ** 2 / d[j] for j in above)
        df[i] = min(df[i], 2 * min(d[:2])) if i == 1 else df[i]
        if paired:
            variances = [np.var(np.subtract(rows[j], rows[0]), ddof=1) for j in above[1:]]
            se[i], df[i] = math.sqrt(max(variances[-1], np.mean(variances)) / n[0]), d[0]
        p[i] = T.sf(gap[i] / se[i], df[i])
    fitting = (m for m in range(1, k) if sum(own >= alpha / (m + 1) for own in p) <= m)
    level = alpha / (next(fitting, k - 1) + 1)

    def beats(j, i):
        if paired:
            return scipy.stats.ttest_rel(rows[j], rows[i], alternative="less").pvalue
        test = scipy.stats.ttest_ind(rows[j], rows[i], equal_var=False)
        return T.cdf(test.statistic, min(test.df, 2 * min(d[i], d[j])))

    is_out, leads = [False], [0]
    for i in range(1, k):
        out = p[i] < level or any(beats(j, i) < alpha / (10 * (k - 1)) for j in range(i))
        lead = T.isf(level, df[i]) * se[i] - gap[i]
        if ideal is not None:
            low = scipy.stats.gmean(rows[i]) * (alpha / k) ** (1 / n[i])
            up = np.mean(rows[0]) + T.isf(alpha / 2, d[0]) * math.sqrt(v[0])
            out, lead = out or low >= up, min(lead, up - low)
        is_out.append(bool(out))
        leads += [] if out else [lead]
    return is_out, max(leads)


class RuleTest(study_support.TestCase):
    @hypothesis.settings(support.SEEDED, max_examples=60)
    @hypothesis.given(st.integers(0, 2**32), st.booleans(), st.booleans(), st.integers(1, 5))
    def test_compare_agrees_with_the_formulas_and_the_pure_module(
        self, seed, paired, bounded, looks
    ):
        random, self.logdir = np.random.default_rng(seed), self.top / str(next(self.files))
        count = random.integers(2, 7)
        sizes = [4] * count if paired else random.integers(2, 6, count)
        rows = [
            np.float32(
                random.lognormal(random.uniform(0, 3), random.uniform(0.01, 0.6), n)
            ).tolist()
            for n in sizes
        ]
        rows.sort(key=np.mean)
        self.seeds(**{f"c{number}": row for number, row in enumerate(rows)})
        verdict = self.compare(
            over="seed", paired=paired, looks=looks, ideal=0 if bounded else None
        )
        is_out, regret = by_the_formulas(rows, 0.05 / looks, 0 if bounded else None, paired)
        self.assertEqual([not c.could_be_best for c in verdict.candidates], is_out)
        np.testing.assert_allclose(verdict.regret, regret, 1e-6)
        ruling = rule.stepwise(samples := samples_of(rows, paired=paired), 0.05 / looks)
        if bounded:
            ruling = rule.with_ideal(ruling, samples, list(map(np.array, rows)), 0.05 / looks)
        self.assertEqual(ruling.is_out.tolist(), is_out)

    def test_two_candidates_get_the_two_sided_welch_test(self):
        for rows in self.random.normal(size=(200, 2, 4)) + np.array([[0], [1.5]]):
            rows = sorted(rows, key=np.mean)
            expected = scipy.stats.ttest_ind(*rows, equal_var=False).pvalue < 0.05
            self.assertEqual(rule.stepwise(samples_of(rows), 0.05).is_out[1], expected)

    @parameterized.parameters(1e-200, 1e200)
    def test_the_unit_does_not_matter(self, unit):
        rows = np.array([[1, 1.1, 1.2], [1.1, 1.3, 1.2], [5, 5.1, 5.3]])
        plain, scaled = (rule.stepwise(samples_of(rows * factor), 0.05) for factor in (1, unit))
        self.assertEqual(scaled.is_out.tolist(), [False, False, True])
        np.testing.assert_allclose(scaled.leads / unit, plain.leads)

    @parameterized.parameters({}, {"paired": True}, {"statistic": "iqm"})
    def test_plain_differences_from_a_baseline_are_scipys(self, **options):
        self.seeds(**{name: self.random.normal(place, 1, 9) for place, name in enumerate("abc")})
        verdict = self.compare(over="seed", baseline="b", method="welch", looks=2, **options)
        values = {c.name: c.values for c in verdict.candidates}
        for name, difference in verdict.differences.items():
            if "paired" in options:
                test = scipy.stats.ttest_rel(values[name], values["b"])
            else:
                test = scipy.stats.ttest_ind(
                    values[name], values["b"], equal_var=False, trim=0.25 * bool(options)
                )
            np.testing.assert_allclose(difference[1:3], test.confidence_interval(1 - 0.05 / 4))
            self.assertAlmostEqual(difference.p, min(1, 4 * test.pvalue))
        if "statistic" in options:
            self.assertAlmostEqual(
                verdict.candidates[0].mean,
                scipy.stats.trim_mean(verdict.candidates[0].values, 0.25),
            )

    def test_a_bad_but_wild_candidate_is_out_and_the_assumption_is_given(self):
        self.seeds(good=[0.07, 0.072, 0.068], bad=[0.9, 1.2, 6])
        bounded = self.compare(over="seed", ideal=0)
        self.assertRegex(bounded.sentence, "'good' wins.*loss cannot be below 0")
        self.assertIsNone(self.compare(over="seed").winner)
        self.assertIn("ideal=0 would rule more out", self.compare(over="seed").advice)
        self.assertFalse(self.rows("loss", over="seed", ideal=None)[0]["winner"])
        self.assertRaisesRegex(ValueError, "'good' has 0.068", self.compare, over="seed", ideal=0.5)

    def test_one_run_at_the_ideal_shows_nothing(self):
        self.seeds(a=[1, 1, 1], b=[1, 0.99, 1])
        self.assertIsNone(self.compare(over="seed", mode="max").winner)


class ValueTest(study_support.TestCase):
    @parameterized.parameters((None, None), (3, None), (None, 17), (1, 2), (-5, 20))
    def test_the_mean_is_the_area_by_trapezoids(self, since, at):
        steps, values = [0, 4, 5, 11, 20], [8, 2, 7, 1, 3]
        self.log("a", values, steps)
        grid = np.arange(max(since or 0, 0), (at or 20) + 1)
        expected = scipy.integrate.trapezoid(np.interp(grid, steps, values), grid) / np.ptp(grid)
        (candidate,) = self.compare(by="mean", since=since, at=at).candidates
        self.assertAlmostEqual(candidate.mean, expected)
        self.assertEqual(candidate.steps, [max(step for step in steps if step <= (at or 20))])

    def test_a_function_and_since(self):
        self.log("a", [1, 5, 3, 4, 9])
        (candidate,) = self.compare(by=lambda series: series.values.sum(), since=1, at=3).candidates
        self.assertEqual((candidate.mean, candidate.steps), (12, [3]))
        self.assertEqual(self.compare(by="best", since=1).candidates[0].mean, 3)
        self.assertRaisesRegex(
            ValueError, "one number", self.compare, by=lambda series: series.values
        )

    def test_fewer_steps_to_reach_a_value_win(self):
        self.log("lucky", [0, 9, 0, 9, 9], range(0, 50, 10))
        self.log("solved", [0, 0, 9, 9], [0, 10, 15, 20])
        self.log("never", [0, 0, 0, 1], [0, 10, 20, 30])
        verdict = self.compare(mode="max", reach=9)
        self.assertEqual(
            [(c.name, c.mean) for c in verdict.candidates],
            [("lucky", 10), ("solved", 15), ("never", 40)],
        )
        self.assertRegex(verdict.cautions[0], "'never' never reached 9.*step 40")
        verdict = self.compare(mode="max", reach=9, window=2, at=35)
        self.assertEqual([c.mean for c in verdict.candidates], [20, 35, 35])

    def test_shown_values_and_where_they_are_from(self):
        for seed in range(2):
            self.log(f"a/seed={seed}", 100 + seed, tag="size")
            self.log(f"a/seed={seed}/valid", self.curve(length=13))
            self.log(f"a/seed={seed}/test", 5, [12])
        verdict = self.compare(over="seed", split="valid", show="size")
        self.assertEqual(verdict.candidates[0].shown_values, {"size": [100, 101]})
        self.assertIn(" ± ", str(verdict))
        self.assertRegex(
            self.rank(split="valid", show="size", show_split="."), "size.*\n.* 10[01] "
        )
        verdict = self.compare(over="seed", split="valid", at=3, show="loss", show_split="test")
        self.assertEqual(verdict.shown_headings(), ["loss (test, logged later)"])
        self.assertIn("shown later", self.kinds(verdict))

    @parameterized.parameters(
        ({"paired": True, "statistic": "iqm"}, "no pairs"),
        ({"reach": 1, "by": "best"}, "each sets the value"),
        ({"by": "mean", "window": 3}, "whole curve"),
        ({"since": 5, "at": 3}, "start is after"),
        ({"since": 99}, "longest ends at 0"),
        ({"baseline": "z"}, "The candidates are 'a' and 'b'"),
        ({"margin": -1}, "0 or more"),
        ({"looks": 0}, "at least 1"),
        ({"ideal": "best"}, "a number, 'auto' or None"),
        ({"mode": max}, "'min' or 'max'"),
        ({"paired": "false"}, "True or False"),
        ({"method": "t"}, "'stepwise' or 'welch'"),
        ({"by": "median"}, "'last', 'best' or 'mean'"),
        ({"mode": None}, 'Pass mode="min" if lower'),
    )
    def test_mistakes(self, arguments, pattern):
        self.seeds(a=[1, 2], b=[3, 4])
        self.assertRaisesRegex(ValueError, pattern, self.compare, over="seed", **arguments)


class NextStepTest(study_support.TestCase):
    def test_the_advised_margin_settles_it(self):
        self.seeds(a=[1, 1.1, 1.2], b=[1.05, 1.15, 1.25, 1.2], c=[1.25, 1.35, 1.3], d=[9, 9.1, 9.2])
        verdict = self.compare(over="seed")
        self.assertEqual((verdict.is_settled, verdict.more), (False, {"a": 3, "b": 4, "c": 3}))
        self.assertEqual(self.compare(over="seed", margin=0.1).more, {"a": 3, "b": 4})
        margin = float(verdict.advice.partition("margin=")[2].split()[0])
        self.assertBetween(margin, verdict.regret, 1.1 * verdict.regret)
        settled = self.compare(over="seed", margin=margin)
        self.assertEqual((settled.is_settled, settled.more, settled.winner), (True, {}, None))
        self.assertEndsWith(
            str(settled), f"at worst, its mean loss is {margin} above the best candidate's."
        )
        self.assertIn(
            f"--margin {margin} would settle it.", " ".join(self.rank(over="seed").split())
        )

    def test_many_to_repeat_are_named_as_a_group(self):
        self.seeds(**{f"c{n}": [1, 2 + n / 100, 3] for n in range(8)}, bad=[90, 90.1, 90.2])
        verdict = self.compare(over="seed")
        self.assertCountEqual(verdict.more, [f"c{n}" for n in range(8)])
        self.assertStartsWith(
            verdict.advice, "Run 3 more seeds of each of the 8 candidates that could be best,"
        )

    def test_a_tie_at_a_ceiling_is_not_met_with_repeats(self):
        for (name, start), seed in itertools.product((("fast", 400), ("slow", 100)), range(3)):
            self.log(f"{name}/seed={seed}", [0, start + seed, 500])
        for seed in range(3):
            self.log(f"poor/seed={seed}", [0, 0, 400 + 45 * seed])
        asked = {"over": "seed", "mode": "max"}
        for baseline in (None, "slow"):
            advice = self.compare(**asked, baseline=baseline).advice
            self.assertStartsWith(advice, 'Pass by="mean" to compare whole curves')
        self.assertIn("\nPass --mean to compare", self.rank(**asked))
        self.assertEqual(self.compare(**asked, by="mean").advice, "Take 'fast'.")
        # Repeats do help against a candidate that is below the ceiling.
        for arguments in ({"baseline": "poor"}, {"exclude": "slow/*"}):
            self.assertStartsWith(self.compare(**asked, **arguments).advice, "Run 3 more seeds")

    def test_paired_and_welch_double_more(self):
        self.seeds(a=[1, 1.1, 1.2], b=[1.1, 1, 1.3], c=[9, 9.1, 9.25])
        self.assertEqual(self.compare(over="seed", paired=True).more, dict.fromkeys("abc", 3))
        verdict = self.compare(over="seed", method="welch", margin=99)
        self.assertEqual((verdict.more, math.isnan(verdict.regret)), (dict.fromkeys("ab", 3), True))

    def test_single_trials(self):
        for number in range(80):
            self.log(f"trial{number}", number + 5)
        verdict = self.compare()
        self.assertEqual(verdict.more, {f"trial{number}": 3 for number in range(5)})
        self.assertNotRegex(str(verdict), r"\*|interval|trial10")
        self.assertIn("the best 10 of 80", str(verdict))

    def test_single_runs_beside_repeated_ones(self):
        self.seeds(a=[1, 1.1, 1.2], b=[5, 5.1, 5.2], poor=[3], worse=[4])
        verdict = self.compare(over="seed")
        self.assertEqual((verdict.is_settled, verdict.regret, verdict.winner), (True, 0, None))
        self.assertIn("2 single runs", verdict.sentence)
        self.seeds(lucky=[1.15])
        verdict = self.compare(over="seed", margin=99)
        self.assertEqual((verdict.more, math.isnan(verdict.regret)), ({"a": 3, "lucky": 3}, True))

    @parameterized.product(
        candidates=[
            {"a": [1, 1], "b": [1, 1]},
            {"a": [1, 1], "b": [2, 2]},
            {"a": [math.nan] * 2, "b": [math.inf, 1]},
            {"a": [1], "b": [math.nan]},
            {"a": [1], "b": [1]},
            {"a": [0, 0], "b": [1]},
            {"a": [3e38, -3e38], "b": [1e-45, 0]},
        ],
        options=[
            {},
            {"baseline": "a"},
            {"baseline": "b"},
            {"method": "welch"},
            {"statistic": "iqm"},
        ],
    )
    def test_edges_get_true_sentences(self, candidates, options):
        self.seeds(**candidates)
        with np.errstate(all="raise"):
            verdict = self.compare(over="seed", **options)
        self.assertNotRegex(f"{verdict.sentence} {verdict.advice}", r"(?i)\b(nan|inf)\b")
        self.assertFalse(verdict.is_settled and verdict.more)
        if max(map(abs, candidates["a"])) < 9:
            self.assertNotIn("95%", verdict.sentence)
        self.assertEqual(str(pickle.loads(pickle.dumps(verdict))), str(verdict))

    def test_a_tie_settles_only_with_a_margin(self):
        self.seeds(a=[1, 1], b=[1, 1])
        self.assertEqual(
            [self.compare(over="seed", margin=m).is_settled for m in (0, 1e-9)], [False, True]
        )

    def test_a_baseline(self):
        noise = np.array([0, 0.01, 0.02, -0.01])
        self.seeds(
            base=1 + noise, up=2 + noise, down=noise, twin=1.01 + noise, edge=1.1 + 9 * noise
        )
        verdict = self.compare(over="seed", baseline="base", margin=0.1)
        outcomes = {name: difference.outcome for name, difference in verdict.differences.items()}
        self.assertEqual(
            outcomes, {"down": "better", "twin": "same", "edge": "unclear", "up": "worse"}
        )
        self.assertEqual((verdict.more, verdict.is_settled), ({"base": 4, "edge": 4}, False))
        self.assertAlmostEqual(verdict.differences["down"].value, -1, places=6)
        self.assertRegex(verdict.sentence, "^Against 'base'.*'down' is better")
        self.assertEqual(
            self.rows(over="seed", baseline="base")[0]["difference"]["outcome"], "better"
        )
        self.assertIn(
            "difference/p", self.rank("loss", "--format", "csv", over="seed", baseline="base")
        )

    def test_one_wild_candidate_does_not_ruin_the_other_intervals(self):
        noise = np.array([0, 0.01, 0.02, -0.01])
        self.seeds(base=1 + noise, wild=[-90, 50, 0, 3], worse=2 + noise)
        self.assertEqual(
            self.compare(over="seed", baseline="base").differences["worse"].outcome, "worse"
        )


class OverallTest(study_support.TestCase):
    def tasks(self, table, seeds=range(3)):
        for (env, name), mean in table.items():
            for seed in seeds:
                self.log(f"env={env}/{name}/seed={seed}", mean * (1 + seed / 100))

    def overall(self, **arguments):
        return self.compare(over="seed", across="env", mode="max", **arguments)

    def test_large_numbers_on_one_task_do_not_decide(self):
        self.tasks(
            {(e, n): m for e in "xyz" for n, m in (("base", 1), ("new", 0.8))}
            | {("big", "base"): 1e4, ("big", "new"): 1.05e4}
        )
        verdict = self.overall()
        self.assertEqual((verdict.winner.name, verdict.tasks["big"].winner.name), ("base", "new"))
        self.assertRegex(str(verdict), "big 10000 to 10710.*least to the greatest")
        self.assertEqual(self.overall(baseline="base").differences["new"].outcome, "worse")

    def test_repeats_are_matched_by_seed_on_the_given_scales(self):
        self.tasks({("x", "a"): 100, ("x", "b"): 200}, seeds=(0, 1, 2))
        self.tasks({("y", "a"): 10, ("y", "b"): 10}, seeds=(2, 1))
        self.tasks({("x", "only_x"): 100})
        verdict = self.overall(scales={"x": (0, 100), "y": (10, 20)})
        np.testing.assert_allclose(
            verdict.candidates[1].values, [(1.01 + 0.01) / 2, (1.02 + 0.02) / 2], 1e-6
        )
        self.assertContainsSubset(["incomplete", "surplus"], self.kinds(verdict))
        rows = self.rows(
            over="seed", across="env", mode="max", scales={"x": (0, 100), "y": (10, 20)}
        )
        self.assertEqual(rows[-1]["values"], verdict.candidates[1].values)

    def test_an_order_that_other_candidates_decide(self):
        self.tasks(
            {
                ("x", "a"): 10,
                ("y", "a"): 10,
                ("z", "a"): 20,
                ("x", "b"): 11,
                ("y", "b"): 11,
                ("z", "b"): 10,
            }
        )
        self.tasks({("x", "c"): -99, ("y", "c"): -99, ("z", "c"): 10})
        self.assertIn("scales", self.kinds(self.overall()))
        self.assertNotIn("scales", self.kinds(self.overall(scales=dict.fromkeys("xyz", (0, 20)))))

    def test_rounds_with_their_own_candidates(self):
        self.tasks({(0, "a"): 1, (0, "b"): 2, (1, "c"): 4, (1, "d"): 3})
        verdict = self.overall()
        self.assertEqual((verdict.candidates, verdict.winner, verdict.is_settled), ([], None, True))
        self.assertRegex(verdict.sentence, "'b' wins on '0'; 'c' wins on '1'")
        self.assertLen(verdict.to_pandas(), 4)

    def test_tasks_that_tie_have_no_leader(self):
        for task, (start, name), seed in itertools.product("xy", enumerate("ab"), range(3)):
            self.log(f"env={task}/{task}{name}/seed={seed}", [0, 100 * start + seed, 500])
        self.tasks({("z", "c"): 1, ("z", "d"): 1.001})
        verdict = self.overall()
        self.assertEndsWith(
            verdict.sentence,
            "2 candidates tie on 'x'; 2 candidates tie on 'y'; 'd' leads on 'z', but not clearly.",
        )
        self.assertRegex(
            verdict.advice, """^On 'x' and 'y', pass by="mean" [^;]*; on 'z', run 3 more seeds"""
        )

    @parameterized.parameters({}, {"baseline": "a_rather_long_name_of_a_candidate_0"})
    def test_the_tables_fit_80_columns(self, **arguments):
        self.enter_context(absltest.mock.patch.dict(os.environ, COLUMNS="80"))
        self.tasks(
            {
                (e, f"a_rather_long_name_of_a_candidate_{n}"): 1234.5 + n
                for e, n in itertools.product("xyz", range(12))
            }
        )
        lines = self.rank(over="seed", across="env", **arguments).splitlines()
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertLen([line for line in lines if line.startswith(("env = ", "All tasks"))], 4)


class ReleasedPicklesTest(absltest.TestCase):
    def test_0_2(self):
        verdict, band = pickle.loads((support.ROOT / "tests/data/verdict-0.2.pickle").read_bytes())
        self.assertIsInstance(verdict.winner, ss.Candidate)
        self.assertEqual(
            (verdict.winner.values, verdict.winner.shown, verdict.tasks),
            ([1, 2, 3], {"loss": 2}, {}),
        )
        self.assertIn(
            "'a' wins: every other candidate is ruled out at 95% confidence.", str(verdict)
        )
        self.assertEqual(band.mean.tolist(), [2])

    def test_0_4(self):
        verdict = pickle.loads((support.ROOT / "tests/data/verdict-0.4.pickle").read_bytes())
        self.assertEqual((verdict.more, verdict.effects["lr"][0].value), ({}, 1))
        self.assertEqual(verdict.tasks["x"].winner.values, [1, 1.125, 1.25])
        self.assertRegex(str(verdict), "(?s)'lr=1,depth=1' wins.*Caution: .* did not finish")

    def test_0_3(self):
        verdict = pickle.loads((support.ROOT / "tests/data/verdict-0.3.pickle").read_bytes())
        self.assertEqual(
            (list(verdict.tasks), verdict.unfinished), (["x", "y"], ["env=y/b/seed=2"])
        )
        self.assertEqual(verdict.tasks["x"].winner.values, [1, 1.125, 1.25])
        self.assertEqual(verdict.differences["a"].outcome, "better")
        self.assertStartsWith(verdict.sentence, "Over 2 tasks: against 'b', at 95% confidence: 'a'")
        self.assertEqual(verdict.advice, "Take 'a' over the baseline.")
        self.assertRegex(str(verdict), "(?s)x 1 to 5.25.*Caution: 'env=y/b/seed=2' did not finish")
        self.assertEqual(verdict.to_dict()["cautions"], verdict.cautions)
        self.assertIn("textbf", verdict.to_latex())


if __name__ == "__main__":
    absltest.main()
