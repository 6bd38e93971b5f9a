import numpy as np
from absl.testing import absltest

import scoped_summary as ss
from tests.cli import command_support


class AggregateTest(command_support.TestCase):
    def setUp(self):
        super().setUp()
        self.means = self.top / "means"
        with ss.Writer(self.logdir, sanitize=False) as writer:
            for number, (data, seed) in enumerate(
                (d, s) for d in ("../a", "b:c") for s in range(2)
            ):
                run = writer.run(f"trial{number}")
                run.hparams({"data": data, "seed": seed})
                run.series("Train loss", [number, 2 * number], [0, 5])
                run.split("valid").scalar("Train loss", 10 * number, 5)

    def test_means_under_the_same_tags_and_splits(self):
        self.call("aggregate", "--over", "seed", "-o", self.means)
        logs = ss.read(self.means)
        curves = {run: each.values.tolist() for run, each in logs.curves("Train loss").items()}
        first, second = "data=.%2E/a", "data=b%3Ac"
        expected = {
            first: [0.5, 1],
            f"{first}/valid": [5],
            second: [2.5, 5],
            f"{second}/valid": [25],
        }
        self.assertEqual(curves, expected)
        self.assertEqual(logs.hparams(second), {"data": "b:c"})
        (layout,) = logs.points(first, "custom_scalars__config__", "layout")
        form, (_, low, high) = layout.value["Means and 95% intervals"]["Train loss"]
        ends = [logs.scalars(first, tag).values[0] for tag in (low, high)]
        np.testing.assert_allclose(ends, [0.5 - 6.3531, 0.5 + 6.3531], 1e-5)
        self.assertEqual(form, "Margin")

    def test_every_step_and_the_cautions_of_rank(self):
        values = np.zeros(50_000)
        values[12_345] = 8
        with ss.Writer(logdir := self.top / "long") as writer:
            for seed, length in enumerate((50_000, 50_000, 20_000)):
                writer.run(f"a/seed={seed}").series("loss", values[:length] + seed, range(length))
                writer.run(f"a/seed={seed}").finish("pruned" if seed == 2 else "done")
        self.call("aggregate", "--over", "seed", "-o", self.means, logdir=logdir)
        self.assertRegex(self.errors.getvalue(), "(?s)means are of fewer runs.*ended as pruned")
        means = ss.read(self.means).scalars("a", "loss").values
        self.assertEqual((len(means), means[12_345]), (50_000, 9))

    def test_it_never_writes_over_logs(self):
        before = sorted(self.logdir.rglob("*"))
        for folder in (self.logdir, self.logdir / "trial0", self.top):
            self.call("aggregate", "--over", "seed", "-o", folder, status=2)
            self.assertIn("holds logs already", self.errors.getvalue())
        self.assertEqual(sorted(self.logdir.rglob("*")), before)

    def test_a_mistake_writes_nothing(self):
        for flags in ([], ["--over", "fold"], ["--over", "seed", "--tags", "none"]):
            self.call("aggregate", *flags, "-o", self.means, status=2)
        self.assertFalse(self.means.exists())


if __name__ == "__main__":
    absltest.main()
