import json
import math
import threading
import time
import tracemalloc

import numpy as np
from absl.testing import absltest, parameterized

from scoped_summary.loop import Background, Best, Every, Meter, MovingAverage
from tests import support


def restored(old, new):
    new.load_state_dict(json.loads(json.dumps(old.state_dict())))
    return new


class MeterTest(support.TestCase):
    def test_peek_resets_nothing_and_spread_covers_arrays(self):
        meter = Meter(self.open_writer().run(), spread=True)
        for batch in ([1e9 + 1, 1e9 + 1], [1e9 + 3, 1e9 + 3]):
            meter.add({"x": batch})
            seen = meter.peek()
        self.assertEqual(seen, {"x/mean": 1e9 + 2, "x/min": 1e9 + 1, "x/max": 1e9 + 3, "x/std": 1})
        self.assertEqual((meter.write(0), meter.peek()), (seen, {}))

    def setUp(self):
        super().setUp()
        self.target = self.open_writer().run()

    def histo(self):
        self.target.flush()
        return support.values(self.logdir)["x"].histo

    def test_a_refused_name_holds_up_nothing_else(self):
        self.target.text("taken", "x", 0)
        meter = Meter(self.target)
        meter.add({"taken": 1, "loss": 2, "x": [1, 2]})
        self.assertRaisesRegex(TypeError, "step", meter.write, None)
        self.assertRaisesRegex(ValueError, "'taken'", meter.write, 1)
        self.assertEqual(self.histo().num, 2)
        self.assertEqual(support.points(self.logdir), [(1, 2)])
        self.assertEmpty(meter.write(2))

    def test_a_short_batch_weighs_less(self):
        meter = Meter(self.target)
        meter.add({"loss": 1, "more": {"rare": 7}}, weight=3)
        meter.add({"loss": np.float32([5])})
        meter.add({"loss": math.nan}, weight=0)
        self.assertEqual(meter.write(4), {"loss": 2, "more/rare": 7})
        self.assertEqual(meter.write(5), {})
        self.target.flush()
        self.assertEqual(support.points(self.logdir), [(4, 2)])

    @parameterized.parameters(
        (False, math.nan, math.nan),
        (False, math.inf, math.inf),
        (True, math.nan, 1),
        (True, math.inf, 1),
    )
    def test_non_finite(self, skip, value, mean):
        meter = Meter(self.target, skip_nonfinite=skip, spread=True)
        for number in (1, value, 1):
            meter.add({"loss": number})
        found = meter.write(0)
        np.testing.assert_equal([found["loss"], found["loss/max"]], [mean, mean])

    def test_spread_far_from_zero_and_through_a_restore(self):
        random = np.random.default_rng(0)
        values, weights = 1e9 + random.random(100), random.integers(1, 9, 100)
        meter = Meter(self.target, spread=True)
        for value, weight in zip(values, weights, strict=True):
            meter = restored(meter, Meter(self.target, spread=True))
            meter.add({"loss": value}, weight)
        found, mean = meter.write(0), np.average(values, weights=weights)
        self.assertEqual((found["loss/min"], found["loss/max"]), (values.min(), values.max()))
        self.assertAlmostEqual(found["loss"], mean, delta=1e-5)
        self.assertAlmostEqual(
            found["loss/std"], np.average((values - mean) ** 2, weights=weights) ** 0.5, 5
        )

    def test_few_array_values_are_binned_exactly(self):
        meter = Meter(self.target)
        with self.assertWarnsOnce("left out"):
            meter.add({"x": [1, 2, math.nan]})
        meter = restored(meter, Meter(self.target))
        meter.add({"x": [9]})
        self.assertEqual(meter.write(0), {})
        self.assertEqual(list(self.histo().bucket), np.histogram([1, 2, 9], 64)[0].tolist())

    def test_many_array_values_take_bounded_memory(self):
        batches = (
            np.random.default_rng(0).standard_normal((200, 20_000))
            + np.linspace(0, 9, 200)[:, None]
        )
        meter = Meter(self.target)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for batch in batches:
            meter.add({"x": batch})
        self.assertLess(tracemalloc.get_traced_memory()[1], batches.nbytes / 4)
        meter.write(0)
        histo = self.histo()
        self.assertEqual(
            (histo.num, histo.min, histo.max), (batches.size, batches.min(), batches.max())
        )
        self.assertAlmostEqual(histo.sum / batches.sum(), 1)
        self.assertLess(
            np.abs(histo.bucket - np.histogram(batches, 64)[0]).sum(), batches.size / 100
        )

    def test_a_refused_batch_changes_nothing(self):
        meter = Meter(self.target)
        meter.add({"loss": 1})
        self.assertRaises(TypeError, meter.add, {"loss": 9, "other": "text"})
        self.assertRaises(ValueError, meter.add, {"loss": [9, 9]})
        self.assertRaises(ValueError, meter.add, {"loss": 9}, -1)
        self.assertRaises(TypeError, meter.write, 0.5)
        self.assertEqual(meter.write(0), {"loss": 1})


class EveryTest(parameterized.TestCase):
    @parameterized.parameters(
        ([3, 4, 10, 10, 11], [3, 10]),
        ([0, 7, 14, 21, 28, 55], [0, 14, 21, 55]),
        ([25, 12, 19, 20], [25, 20]),
    )
    def test_steps(self, steps, due):
        self.assertEqual(list(filter(Every(10).due, steps)), due)

    def test_secs(self):
        every = Every(secs=0.5)
        self.assertEqual([every.due(0), every.due(1)], [True, False])
        time.sleep(0.55)
        self.assertEqual([every.due(2), every.due(3)], [True, False])

    @parameterized.parameters({"steps": None}, {"steps": 0}, {"secs": -1})
    def test_bad_intervals(self, **options):
        self.assertRaises(ValueError, Every, **options)


class MovingAverageTest(absltest.TestCase):
    def test_is_the_normalized_weighted_mean_and_zero_is_a_value(self):
        values, average = [0, 0, 4, -1, 2], MovingAverage(0.9)
        self.assertIsNone(average.value)
        for count, value in enumerate(values, start=1):
            average = restored(average, MovingAverage(0.9))
            expected = np.average(values[:count], weights=0.9 ** np.arange(count)[::-1])
            self.assertAlmostEqual(average.update(value), expected)

    def test_refusals(self):
        self.assertRaises(ValueError, MovingAverage, 1)
        self.assertRaisesRegex(ValueError, "state_dict", restored, Best("min"), MovingAverage(0))


class BestTest(parameterized.TestCase):
    @parameterized.parameters(("min", 1), ("max", -1))
    def test_improvements_and_patience(self, mode, sign):
        best, seen = Best(mode, patience=2, min_delta=0.5), []
        for step, value in enumerate([math.nan, 9, 8.5, 8, 8, math.nan]):
            best = restored(best, Best(mode, patience=2, min_delta=0.5))
            seen.append((best.update(sign * value, step), best.stalled))
        no, yes = (False, False), (True, False)
        self.assertEqual(seen, [no, yes, no, yes, no, (False, True)])
        best.reset_patience()
        self.assertEqual((best.value, best.step, best.stalled), (sign * 8, 3, False))

    def test_refusals(self):
        self.assertRaises(ValueError, Best, "low")
        self.assertRaises(ValueError, restored, Best("min"), Best("max"))


class BackgroundTest(support.TestCase):
    def test_skips_while_busy_and_closing_waits(self):
        release, done = threading.Event(), []
        with Background(lambda number: release.wait(60) and done.append(number)) as job:
            self.assertTrue(job(1))
            with self.assertWarnsOnce("still running"):
                self.assertFalse(job(2))
            threading.Timer(0.1, release.set).start()
        self.assertEqual(done, [1])
        self.assertRaisesRegex(ValueError, "closed", job, 3)

    def test_a_failure_is_raised_once_in_the_caller(self):
        job = Background(lambda: 1 / 0)
        job()
        time.sleep(0.5)
        self.assertRaises(ZeroDivisionError, job)
        self.assertTrue(job())
        self.assertRaises(ZeroDivisionError, job.close)
        job.close()


if __name__ == "__main__":
    absltest.main()
