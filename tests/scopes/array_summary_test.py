"""`ArraySummary` and stacked values, with NumPy alone."""

import math
import tempfile
import tracemalloc

import hypothesis
import numpy as np
from absl.testing import absltest, parameterized
from hypothesis import strategies as st

import scoped_summary as ss
from scoped_summary import stats, testing
from tests import support


def stack(nests):
    return {key: np.stack([nest[key] for nest in nests]) for key in nests[0]}


class ArraySummaryTest(support.TestCase, testing.SummaryAssertions):
    def test_eager_rules(self):
        summary, weights = ss.ArraySummary(), np.ones(2)
        summary.scalar("loss", 1)
        with summary.name_scope("a b"), summary.name_scope("c"):
            summary.tensor("weights", weights, family="f")
            stats.parameter(summary, "w", [3, 4], prefix=None)
        summary.scalar("loss", [[2]])
        with summary.record_if(lambda: False):
            summary.scalar("never", object())
        weights += 1
        self.assertTags(summary, ["loss", "f/a_b/c/f/weights", "a_b/c/w", "a_b/c/w/norm"])
        self.assertScalars(
            ss.collect([summary], only=["loss", "*norm"]), {"loss": 2, "a_b/c/w/norm": 5}
        )
        self.assertEqual(testing.parse(summary.collect())["f/a_b/c/f/weights"].tolist(), [1, 1])
        self.assertEmpty(summary.collect())

    @parameterized.parameters(
        ("scalar", [1, 2], {}, ValueError, r"'x' has shape \(2,\)"),
        ("scalar", "1", {}, TypeError, "'x' must be real"),
        ("scalar", 1, {"weight": -1}, ValueError, "weight of scalar 'x'"),
        ("text", 1, {}, TypeError, "must be strings"),
    )
    def test_bad_arguments(self, kind, value, options, error, pattern):
        with self.assertRaisesRegex(error, pattern):
            getattr(ss.ArraySummary(), kind)("x", value, **options)


class StackTest(support.TestCase):
    def collected(self, member, step):
        summary = ss.ArraySummary("net")
        summary.scalar("loss", math.nan if member == 1 else 10 * member + step, description="Hi.")
        summary.scalar("odd", step, weight=step % 2)
        summary.tensor("raw", [member, step])
        summary.text("note", f"m{member}")
        return summary.collect()

    def grid(self):
        return stack([stack([self.collected(m, s) for s in range(4)]) for m in range(3)])

    @parameterized.parameters("members first", "steps first", "members only", "steps only")
    def test_equals_a_python_loop(self, how):
        grid, members = self.grid(), ["a", "b", "c"]
        with ss.Writer(self.top / "loop") as writer:
            for member, step in np.ndindex(3, 4):
                writer.write(
                    stack([self.collected(member, step)]),
                    step,
                    members=[members[member]],
                    split="v",
                )
        with ss.Writer(self.logdir) as writer:
            if how == "members first":
                writer.write(grid, range(4), members=members, split="v")
            elif how == "steps first":
                swapped = {key: value.swapaxes(0, 1) for key, value in grid.items()}
                writer.write(swapped, np.arange(4), members=members, member_axis=1, split="v")
            for step in range(4) if how == "members only" else ():
                writer.write(
                    {k: v[:, step] for k, v in grid.items()}, [step], members=members, split="v"
                )
            for index in range(3) if how == "steps only" else ():
                writer.write(
                    {k: v[index] for k, v in grid.items()}, range(4), split=f"{members[index]}/v"
                )

        def contents(logdir):
            logs = ss.read(logdir, raw=True)
            return [
                (run, tag, point.step, str(point.value))
                for run in logs.runs
                for tag, kind in logs.tags(run).items()
                for point in logs.points(run, tag, kind)
            ]

        self.assertEqual(contents(self.logdir), contents(self.top / "loop"))
        self.assertEqual(support.points(self.logdir / "net/c/v"), [(n, 20 + n) for n in range(4)])
        self.assertEqual(support.points(self.logdir / "net/b/v", "odd"), [(1, 1), (3, 3)])

    @parameterized.parameters(
        (0, {}, r"shape \(3, 4\).*declared with shape \(\).*Pass members and a sequence as step"),
        (range(3), {"members": list("abcd")}, "Pass member_axis=1"),
        (range(5), {"members": list("abc")}, r"call for \(3, 5\)"),
        (range(4), {"members": list("aab")}, "'a' is empty or stands twice"),
        (0, {"members": list("abc"), "member_axis": 1}, "needs two axes"),
    )
    def test_axes_are_never_guessed(self, step, options, pattern):
        with ss.Writer(self.logdir) as writer:
            self.assertRaisesRegex(ValueError, pattern, writer.write, self.grid(), step, **options)
        self.assertEmpty(ss.read(self.logdir).runs)

    def test_a_bad_weight_or_kind_costs_only_its_own_curve(self):
        grid = self.grid()
        next(value for key, value in grid.items() if ":weight:" in key)[0, 0] = -1
        with ss.Writer(self.logdir) as writer:
            writer.run("net/c").text("loss", "taken", 0)
            self.assertRaisesRegex(
                ValueError, "weight", writer.write, grid, range(4), members=list("abc")
            )
        logs = ss.read(self.logdir)
        self.assertEqual(
            (list(logs.curves("odd")), list(logs.curves("loss"))),
            (["net/b", "net/c"], ["net/a", "net/b"]),
        )

    @hypothesis.settings(support.SEEDED, max_examples=100)
    @hypothesis.given(
        st.lists(
            st.tuples(st.integers(-(2**63), 2**63 - 1) | st.integers(-1, 200), st.floats(width=32))
        )
    )
    def test_a_series_has_the_bytes_of_protobufs(self, points):
        with ss.Writer(folder := tempfile.mkdtemp(dir=self.top)).run() as run:
            run.series("loss", [value for _, value in points], [step for step, _ in points])
        self.assertEqual(str(support.points(folder)), str(points))
        framed = (support.framed(event.SerializeToString()) for event in support.events(folder))
        if not any(math.isnan(value) for _, value in points):
            self.assertEqual(
                b"".join(framed), b"".join(p.read_bytes() for p in support.event_files(folder))
            )

    def test_a_long_series_stays_within_the_writers_memory(self):
        run, values, steps = self.open_writer().run(), np.zeros(10**6), np.arange(10**6)
        self.assertRaisesRegex(ValueError, "3 steps", run.series, "loss", [1, 2], range(3))
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        run.series("loss", values, steps)
        self.assertLess(tracemalloc.get_traced_memory()[1], 20 << 20)


if __name__ == "__main__":
    absltest.main()
