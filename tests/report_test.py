import html.parser
import io

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support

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
        self.assertEqual(page.elements.count("figure"), 3)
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


if __name__ == "__main__":
    absltest.main()
