import html.parser
import io
import re
import shlex
import xml.etree.ElementTree

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import report_support, study_support, support

STEPS = np.arange(100)
DECAY = np.exp(-STEPS / 20)


class Drawing(support.TestCase):
    def log(self, curves):
        with ss.Writer(self.logdir) as writer:
            for name, values in curves.items():
                writer.run(name).series("loss", values, STEPS[: len(values)])


class PlotTest(Drawing):
    def axes(self, **options):
        figure = ss.report.plot(self.logdir, "loss", **options)
        figure.savefig(io.BytesIO(), format="png", dpi=30)
        return figure.axes[0]

    def names(self, axes):
        return [text.get_text() for text in axes.get_legend().get_texts()]

    @parameterized.parameters(3, 40)
    def test_a_stray_run_and_a_spike_do_not_set_the_scale(self, count):
        curves = {f"run{n}": DECAY + n / 100 for n in range(1, count + 1)}
        curves["run1"][50], curves["run2"] = 1e6, 1e4 + DECAY
        self.log(curves)
        with self.assertWarnsOnce("'run2' end.* off the scale"):
            axes = self.axes()
        self.assertBetween(axes.get_ylim()[1], 1, 2)
        self.assertEqual(self.names(axes)[:3], ["run1", "run2 (off the scale)", "run3"])

    def test_the_winner_is_in_view_however_far_ahead(self):
        self.log({f"run{n}": DECAY + n / 99 + 1000 * (n == 5) for n in range(9)})
        self.assertGreater(self.axes(mode="max").get_ylim()[1], 1000)

    def test_a_band_for_each_of_the_best_and_the_rest_faint(self):
        self.log(
            {f"{n}/seed={s}": DECAY - i + s / 9 for i, n in enumerate("abc") for s in range(3)}
        )
        axes = self.axes(over="seed", mode="min", top=2, ylim=(-3, 3))
        self.assertEqual((self.names(axes), axes.get_ylim()), (["c", "b"], (-3, 3)))
        self.assertLen(axes.collections, 2)
        faint, best, _ = axes.get_lines()
        np.testing.assert_allclose(best.get_ydata(), DECAY - 2 + 1 / 9, atol=1e-6)
        self.assertLess(faint.get_linewidth(), best.get_linewidth())

    def test_a_run_that_diverged_is_marked_and_named(self):
        self.log({"a": DECAY, "b": np.where(STEPS < 30, DECAY, np.nan)})
        with self.assertWarnsOnce("70 point.*'b'"):
            axes = self.axes()
        self.assertEqual(self.names(axes), ["a", "b (NaN or infinite from step 30)"])
        crosses = [line.get_xdata()[0] for line in axes.get_lines() if line.get_marker() == "X"]
        self.assertEqual(crosses, [29])

    def test_long_names_keep_what_tells_them_apart(self):
        self.log({f"{'shared_' * 9}{n}{'_ending' * 9}": DECAY for n in ("DQN", "DDQN")})
        self.assertEqual(self.names(self.axes()), ["DDQN", "DQN"])

    def test_the_greatest_numbers_and_time(self):
        with ss.torch.SummaryWriter(self.logdir) as writer, self.assertWarnsOnce("float64"):
            for step, value in enumerate((-1.7e308, 0, 1.7e308)):
                writer.add_scalar("loss", value, step, 1000 + 600 * step, True, True)
        axes = self.axes(time=True)
        np.testing.assert_allclose(
            axes.get_lines()[0].get_xydata(), [[0, -1.7], [10, 0], [20, 1.7]]
        )
        self.assertEqual(
            (axes.get_xlabel()[:7], axes.get_ylabel()), ("minutes", "in units of 1e+308")
        )

    def test_a_long_curve_keeps_its_extremes_and_gaps(self):
        values = np.sin(np.arange(100_000.0))
        values[[777, 55_555]] = 1.5, np.nan
        with ss.Writer(self.logdir).run() as run:
            run.series("loss", values, range(len(values)))
        with self.assertWarnsOnce("1 point"):
            drawn = self.axes().get_lines()[0].get_ydata()
        self.assertLess(len(drawn), 2100)
        self.assertEqual((np.nanmax(drawn), np.isnan(drawn).sum()), (1.5, 1))

    def test_top_needs_a_direction(self):
        self.log({"a": DECAY})
        self.assertRaisesRegex(ValueError, "mode=", self.axes, top=1)


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


class WriteTest(Drawing):
    def test_names_stay_text(self):
        nasty = "<img src=x onerror=alert(1)>{{ 6*7 }}$a^$"
        with ss.Writer(self.logdir, sanitize=False) as writer:
            for number in range(4):
                run = writer.run(f"trial{number}")
                run.hparams(
                    {nasty: f"{nasty}{number // 2}", "seed": number % 2, "z": "</text><script>"}
                )
                run.scalars({nasty: number, f"other{nasty}": 1}, 0)
        ss.report.write(self.logdir, nasty, path := self.top / "r.html", mode="min", over="seed")
        page = Page(path)
        self.assertNoCommonElements(["img", "script", "link"], page.elements)
        self.assertContainsSubset([nasty, f"other{nasty}"], page.texts)
        self.assertEqual(page.elements.count("figure"), 2)
        self.assertNotIn("http", path.read_text("utf-8").replace("http-equiv", ""))

    def test_it_says_what_it_left_out(self):
        self.log({f"run{n}": DECAY + n for n in range(210)})
        verdict = ss.report.write(self.logdir, "loss", path := self.top / "r.html", mode="min")
        self.assertLen(verdict.candidates, 210)
        self.assertContainsSubset(
            [
                "The table has the first 10 of 210 candidates.",
                "The chart of curves has the first 200 of 210 candidates.",
            ],
            Page(path).texts,
        )

    def test_nothing_finite(self):
        self.log({"a/seed=0": [np.nan], "a/seed=1": [np.inf]})
        ss.report.write(self.logdir, "loss", path := self.top / "r.html", mode="min", over="seed")
        self.assertIn("No winner: no candidate has a finite loss.", Page(path).texts)


class KindsOfPageTest(study_support.TestCase):
    def page(self, kind, *flags):
        path = self.top / "r.html"
        self.command("report", self.logdir, *kind(self.logdir), *flags, "-o", path)
        self.source = path.read_text("utf-8")
        self.captions = re.findall("<figcaption>(.*?)<", self.source)
        return " ".join(" ".join(Page(path).texts).split())

    def chart(self, caption):
        return self.source.partition(f"<figcaption>{caption}<")[2].partition("</figure>")[0]

    def test_repeats(self):
        text = self.page(report_support.repeats)
        self.assertRegex(
            text,
            "12 candidates, each trained 3 times.*valid split, at step 17,000.*No clear winner.*"
            "What to do next. Run 3 more.*dashed line, step 17,000",
        )
        self.assertContainsSubset(["0.99995", "0.99999", "lr", "base_lr:0.12"], text.split())
        self.assertNotIn("%3A", text)
        self.assertContainsSubset(["loss (valid)", "loss (test)", "size"], self.captions)
        self.assertNotIn("loss", self.captions)
        self.assertEqual(
            (self.chart("size").count("<circle"), "curve" in self.chart("size")), (36, False)
        )
        self.assertLen(set(re.findall(r'class="curve (c\d d\d)"', self.source)), 12)
        self.assertRegex(self.source, r"<title>base_lr:0.1/seed=0: 0.\d+</title>")

    def test_a_baseline(self):
        self.page(report_support.baseline)
        chart = self.chart("Difference from the baseline in loss (valid)")
        self.assertEqual((chart.count('class="guide'), chart.count('class="interval')), (3, 11))

    def test_tasks(self):
        self.assertRegex(
            self.page(report_support.tasks), "on 3 tasks.*all tasks .scaled.*Walker2d-v4"
        )
        self.assertLen(self.captions, 7)

    def test_a_search(self):
        text = self.page(report_support.search)
        self.assertRegex(text, "pruned: stopped early.*failed.*diverged.*step best .* status")
        for setting, place in (("weight_decay", "0"), ("clip", "None")):
            chart = self.chart(setting)
            self.assertEqual((chart.count("<title>"), chart.count('class="pruned')), (200, 47))
            self.assertIn(f">{place}</text>", chart)
        self.assertIn("weight_decay (log scale)", text)
        heights = [int(y) for y in re.findall(r'<circle [^>]*cy="(\d+)"', self.chart("lr"))]
        self.assertGreater(np.subtract(*np.percentile(heights, [90, 40])), 15)
        self.assertIn("Best loss so far", self.captions)

    def test_names_are_shown_as_they_were_typed(self):
        self.assertIn(report_support.PERSIAN, self.page(report_support.long_names))
        self.assertLess(len(re.search("<h1.*?>(.*)</h1>", self.source)[1]), 220)

    def test_what_cannot_be_seen_is_said(self):
        self.seeds(a=[[-1, -2]], b=[[-3, -4]], far=[[-90, -99]])
        text = self.page(lambda _: ["loss", "--max", "--ylim", -5, 0])
        self.assertIn("Wholly off the scale: 'far/seed=0'", text)
        self.assertIn("the axis is linear", self.page(lambda _: ["loss", "--max", "--log"]))

    def test_an_interval_that_runs_past_the_axis_is_marked(self):
        self.seeds(a=[0, 1], b=[0.4, 0.41, 0.42])
        text = self.page(lambda _: ["loss", "--min", "--over", "seed"])
        # Student's t with one degree of freedom gives 0.5 ± 6.353.
        self.assertRegex(
            text, r"a: the interval goes on to -5\.853.*a: the interval goes on to 6\.853"
        )
        self.assertNotIn("b: the interval goes on", text)

    def test_a_page_of_folds_names_its_correction_and_claims_no_curves(self):
        for fold in range(5):
            self.log(f"a/fold={fold}", fold)
            self.log(f"b/fold={fold}", fold + 1)
        text = self.page(lambda _: ["loss", "--min", "--over", "fold", "--baseline", "a"])
        self.assertRegex(text, "by Bonferroni's correction. Folds share training data")
        self.assertNotIn("Curves show", text)

    def test_trials_that_failed_before_their_first_point_are_counted(self):
        self.log("a")
        self.log("b")
        self.log("c", [], hparams={"lr": 9}, status="failed")
        self.assertIn("1 more run failed before logging it", self.page(lambda _: ["loss", "--min"]))

    def test_the_command_that_a_page_shows_makes_it_again(self):
        report_support.repeats(self.logdir)
        path, logs = (
            self.top / "r.html",
            ss.read(self.logdir, runs="*0.1*", tags="loss", merge=True),
        )
        options = {
            "mode": "min",
            "split": "valid",
            "top": 3,
            "smooth": 0.5,
            "columns": ["lr"],
            "band": "sem",
        }
        study = ss.Study(logs, over="seed", exclude="*0.11*", ignore=r"\d{9}")
        ss.report.write(study, "loss", path, **options)
        for remake in (
            lambda code: eval(code, {"ss": ss}),
            lambda line: self.command(*shlex.split(line)[1:]),
        ):
            first = path.read_text("utf-8")
            path.unlink()
            remake(html.unescape(re.search("<pre>(.*)</pre>", first)[1]))
            self.assertEqual(path.read_text("utf-8"), first)
            self.command("report", self.logdir, "loss", "--min", "--where", "lr<2e-5", "-o", path)
        self.assertRaisesRegex(
            TypeError, r"Study\(\)", ss.report.write, logs, "loss", path, mode="min", across="x"
        )


class PaperTest(study_support.TestCase):
    def setUp(self):
        super().setUp()
        self.flags = report_support.tasks(self.logdir)
        self.study = ss.Study(self.logdir, over="seed", across="env")

    def test_a_figure_has_its_size_a_panel_for_each_task_and_real_text(self):
        figure = ss.report.plot(self.study, "return", band="std", size=(3.3, 4))
        self.assertEqual((figure.get_size_inches().tolist(), len(figure.axes)), ([3.3, 4], 3))
        figure.savefig(self.top / "f.svg")
        root = xml.etree.ElementTree.parse(self.top / "f.svg").getroot()
        texts = list(root.iter("{http://www.w3.org/2000/svg}text"))
        self.assertContainsSubset(
            ["Ant-v4", "ppo", "means ± standard deviation"], [t.text for t in texts]
        )
        self.assertGreaterEqual(
            min(float(re.search(r"([\d.]+)px", t.get("style"))[1]) for t in texts), 7
        )
        self.command("plot", self.logdir, *self.flags, "--size", 3.25, 4, "-o", self.top / "f.pdf")
        self.assertRegex(
            (self.top / "f.pdf").read_bytes(), rb"(?s)(?=.*/MediaBox \[ 0 0 234 288 \]).*/FontFile2"
        )

    def test_each_kind_of_band(self):
        table = np.array(
            [c.values for c in ss.read(self.logdir, runs="*Ant*/ppo/*").curves("return").values()]
        )
        mean, std = table.mean(0), table.std(0, ddof=1)
        for kind, expected in {
            "std": mean + std,
            "sem": mean + std / 2,
            "range": table.max(0),
        }.items():
            np.testing.assert_allclose(
                ss.bands(self.study, "return", band=kind)["Ant-v4/ppo"].high, expected
            )
        self.assertRaisesRegex(
            ValueError, "'sem' or 'range'", ss.bands, self.study, "return", band="ci"
        )

    def test_tables(self):
        verdict = ss.compare(self.study, "return", mode="max")
        best = verdict.tasks["Hopper-v4"].candidates[0]
        latex, markdown = verdict.to_latex(), verdict.to_markdown()
        self.assertIn(rf"\textbf{{{best.mean:.1f} $\pm$ {best.std:.1f}}}", latex)
        self.assertIn(f"**{best.mean:.1f} ± {best.std:.1f}**", markdown)
        self.assertStartsWith(
            markdown, "| candidate | n | Ant-v4 | Hopper-v4 | Walker2d-v4 | all tasks"
        )
        bold = sum(
            c.could_be_best for own in (verdict, *verdict.tasks.values()) for c in own.candidates
        )
        self.assertEqual((latex.count("textbf"), markdown.count("**")), (bold, 2 * bold))
        self.assertEqual(
            self.command("rank", self.logdir, *self.flags, "--format", "latex"), latex + "\n"
        )

    def test_a_scalar_with_one_point_gets_dots(self):
        self.seeds(a=[1, 2], b=[3, 4])
        (axes,) = ss.report.plot(self.logdir, "loss", over="seed").axes
        self.assertEqual([label.get_text() for label in axes.get_yticklabels()], ["a", "b"])


if __name__ == "__main__":
    absltest.main()
