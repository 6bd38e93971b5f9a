import numpy as np
import scipy.stats
from absl.testing import absltest

import scoped_summary as ss
from tests import support


class BandsTest(support.TestCase):
    def band(self, *curves, **options):
        with ss.Writer(self.logdir) as writer:
            for seed, (steps, values) in enumerate(curves):
                writer.run(f"net/seed={seed}").series("loss", values, steps)
        return ss.bands(self.logdir, "loss", over="seed", **options)["net"]

    def test_equals_scipy_at_each_step(self):
        table = np.random.default_rng(0).random((5, 7), np.float32).astype(float)
        band = self.band(*((range(7), row) for row in table), confidence=0.9)
        expected = scipy.stats.t.interval(0.9, 4, table.mean(0), scipy.stats.sem(table))
        np.testing.assert_allclose([band.low, band.high], expected)
        np.testing.assert_allclose(band.mean, table.mean(0))

    def test_interpolates_but_never_beyond_a_runs_ends(self):
        start = 2**60
        band = self.band(([start, start + 4], [0, 4]), ([start + 1, start + 6], [3, 8]))
        self.assertEqual((band.steps - start).tolist(), [0, 1, 4, 6])
        self.assertEqual((band.mean.tolist(), band.count.tolist()), ([0, 2, 5, 8], [1, 2, 2, 1]))
        self.assertEqual(np.isnan(band.low).tolist(), [True, False, False, True])

    def test_one_runs_nan_is_not_averaged_away(self):
        band = self.band((range(3), [1, np.nan, 1]), (range(3), [3, 3, 3]))
        np.testing.assert_array_equal(band.mean, [2, np.nan, 2])

    def test_thinning_keeps_each_runs_ends(self):
        curves = [(np.arange(seed, 40_000 - seed * 999, 3), np.ones(1)) for seed in range(3)]
        band = self.band(*((steps, np.ones(len(steps))) for steps, _ in curves))
        self.assertLess(len(band.steps), 10_010)
        self.assertContainsSubset([s for steps, _ in curves for s in steps[[0, -1]]], band.steps)
        self.assertEqual(set(band.mean), {1})

    def test_hidden_points_are_told_of(self):
        with self.assertWarnsOnce("hidden"):
            self.assertEqual(self.band(([0, 1, 0], [1, 2, 3])).mean.tolist(), [3])


if __name__ == "__main__":
    absltest.main()
