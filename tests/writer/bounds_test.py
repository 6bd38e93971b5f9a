"""Memory and work stay bounded, and what is past a limit is refused."""

import gc
import sys
import tracemalloc
import warnings

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support


def nested(depth, wrap):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


def cyclic(container):
    container[0] = container
    return container


class BoundsTest(support.TestCase):
    def traced(self):
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    def start_tracing(self):
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)

    def test_closed_runs_are_freed_and_keep_their_tags(self):
        writer = self.open_writer()
        with self.assertWarnsOnce("acc#1"), writer.run("first") as run:
            run.scalars({"acc@1": 1, "acc#1": 2}, 0)
        self.start_tracing()
        for number in range(600):
            if number == 100:
                before = self.traced()
            with writer.run(f"trial{number}") as run:
                valid = run.split("valid")
                for each in (run, valid):
                    each.scalars({f"metric{index}": 1 for index in range(20)}, 0)
        self.assertLess((self.traced() - before) / 1000, 200)

        with writer.run("first") as run:
            run.scalar("acc#1", 3, 1)
            self.assertRaisesRegex(ValueError, "kind scalar", run.text, "acc@1", "x", 1)
        self.assertEqual(support.points(self.logdir / "first", "acc_1_1"), [(0, 2), (1, 3)])

    def test_a_split_that_is_held_stays_usable(self):
        with ss.Writer(self.logdir) as writer:
            valid = writer.run("a").split("valid")
            writer.run("a").close()
            valid.scalar("loss", 1, 0)
            del valid
        self.assertEqual(support.steps(self.logdir / "a/valid"), [0])

    def test_caches_are_bounded_by_size(self):
        self.start_tracing()
        with ss.Writer(self.logdir).run() as run:
            for step in range(12):
                run.scalars({f"t{index}": 1.0 for index in range(step, 10_000)}, step)
        del run
        self.assertLess(self.traced(), 8e6)

    def test_a_backlog_costs_its_bytes_and_spares_other_runs(self):
        writer = self.open_writer()
        (self.logdir / "bad").touch()
        self.addCleanup((self.logdir / "bad").unlink)
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        bad = writer.run("bad")
        self.start_tracing()
        for step in range(30_000):
            bad.scalar("loss", 1, step)
        self.assertRaises(OSError, bad.flush)
        self.assertLess(self.traced() / 30_000, 1.5 * 45)
        tracemalloc.stop()
        with self.assertRaisesRegex(OSError, "256 MiB"):
            for step in range(257):
                bad.text("note", "x" * 2**20, step)
        for step in range(20):
            writer.run("good").text("note", "x" * 2**20, step)
        writer.run("good").flush()
        self.assertLen(support.steps(self.logdir / "good", "note"), 20)

    def test_resume_does_not_walk_the_checkpoints(self):
        for number in range(30):
            (self.logdir / f"checkpoint{number}/shards").mkdir(parents=True)
        listed, is_counting = [], True
        sys.addaudithook(
            lambda event, args: (
                is_counting and event in ("os.listdir", "os.scandir") and listed.append(args)
            )
        )
        with ss.Writer(self.logdir).run() as run:
            run.resume(5)
        is_counting = False
        self.assertLess(len(listed), 5)

    def test_many_names_for_one_tag(self):
        names = [f"x{chr(0x2190 + index // 50)}{chr(0x2190 + index % 50)}" for index in range(2000)]
        lines = []
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        with ss.Writer(self.logdir).run() as run:
            before = sys.gettrace()
            sys.settrace(count := lambda *_: (lines.append(None), count)[1])
            try:
                run.scalars(dict.fromkeys(names, 1), 0)
            finally:
                sys.settrace(before)
        self.assertLen(support.values(self.logdir), 2000)
        self.assertLess(len(lines), 2000 * 400)

    @parameterized.parameters(
        ("histogram", lambda: ("x", [1], 0), {"bins": 10**9}, "at most 1,000,000"),
        ("scalar", lambda: ("x", 1, 0), {"description": "x" * 100_001}, "100,000"),
        ("hparams", lambda: ({"x": "x" * 10**7},), {}, "10,000,000"),
        ("hparams", lambda: (cyclic({}),), {}, "holds itself"),
        ("hparams", lambda: ({"x": nested(5000, lambda x: [x])},), {}, "64 deep"),
        ("scalars", lambda: (nested(5000, lambda x: {"x": x}), 0), {}, "64 deep"),
        ("scalar", lambda: ("x", cyclic([0]), 0), {}, "holds itself"),
        ("text", lambda: ("x", cyclic([0]), 0), {}, "holds itself"),
        ("image", lambda: ("x", nested(99, lambda x: [x, x]), 0), {}, "64 deep"),
        ("add_summary", lambda: (cyclic([0]),), {}, "holds itself"),
    )
    def test_limits(self, method, make_arguments, options, pattern):
        with self.assertRaisesRegex(ValueError, pattern):
            self.logged(method, *make_arguments(), **options)

    def test_a_nest_that_holds_itself(self):
        self.assertRaisesRegex(ValueError, "itself", self.open_writer().write, cyclic([0]), 0)


if __name__ == "__main__":
    absltest.main()
