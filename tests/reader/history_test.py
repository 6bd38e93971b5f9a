"""Which points make a series, across files, copies and restarts, and what is told of the rest."""

import gzip
import shutil
import time

from absl.testing import absltest, parameterized
from tensorboard.compat.proto import event_pb2

import scoped_summary as ss
from tests import support


def point(step, wall_time, value=None):
    value = {"tag": "loss", "simple_value": step if value is None else value}
    return event_pb2.Event(step=step, wall_time=wall_time, summary={"value": [value]})


def marker(step, wall_time):
    return event_pb2.Event(step=step, wall_time=wall_time, session_log={"status": "START"})


class HistoryTest(support.TestCase):
    def write(self, ending, *events, tail=b""):
        self.logdir.mkdir(exist_ok=True)
        path = self.logdir / f"events.out.tfevents.{ending}"
        path.write_bytes(b"".join(support.framed(e.SerializeToString()) for e in events) + tail)
        return path

    def shown(self, **options):
        logs = ss.read(self.logdir, **options)
        return logs.scalars(".", "loss").steps.tolist(), logs.hidden(".", "loss")

    def test_hidden_points_are_counted_and_can_be_had(self):
        steps = [0, 1, 2, 3, 1, 1]
        self.write(1, *(point(step, number, number) for number, step in enumerate(steps)))
        self.assertEqual(self.shown(), ([0, 1, 1], 3))
        self.assertEqual(self.shown(merge=True), ([0, 1, 2, 3], 2))
        self.assertEqual(self.shown(raw=True), (steps, 0))
        merged = ss.read(self.logdir, merge=True).scalars(".", "loss")
        self.assertEqual(merged.values.tolist(), [0, 5, 2, 3])
        self.assertRaisesRegex(
            ValueError, "one of them", ss.read, self.logdir, raw=True, merge=True
        )

    @parameterized.parameters(False, True)
    def test_what_a_marker_superseded_is_not_hidden(self, merge):
        self.write(1, point(0, 1), point(1, 2), point(2, 3), marker(1, 4), point(1, 2))
        self.assertEqual(self.shown(merge=merge), ([0, 1], 0))

    def test_ties_in_time_go_by_natural_name_order(self):
        for number in range(12):
            self.write(f"1.host.{number}", point(number, 5))
        self.assertEqual(self.shown(), (list(range(12)), 0))

    def test_two_writers_that_take_turns(self):
        for first in range(2):
            self.write(first, *(point(step, step) for step in range(first, 10, 2)))
        self.assertEqual(self.shown(), (list(range(10)), 0))

    def test_an_older_marker_in_a_later_file_hides_nothing(self):
        self.write("1.worker", point(0, 10), point(1, 11))
        self.write("2.chief", marker(0, 5))
        self.assertEqual(self.shown(), ([0, 1], 0))

    @parameterized.parameters(".bak", ".partial", " copy")
    def test_an_early_copy_changes_nothing(self, suffix):
        with ss.Writer(self.logdir).run() as run:
            run.hparams({"width": 8})
            for step in range(10):
                run.scalar("loss", step, step)
                if step == 2:
                    run.resume(3)
                    (path,) = support.event_files(self.logdir)
                    shutil.copy(path, f"{path}{suffix}")
            run.finish()
        self.assertEqual(self.shown(), (list(range(10)), 0))
        self.assertEqual(ss.read(self.logdir).status("."), "done")

    def test_our_own_files_survive_a_clock_that_went_back(self):
        future = time.time() + 1e6
        self.write(f"{future:.0f}.host", point(0, future), point(1, future + 1, 9))
        for step, wall_time in ((1, future), (2, 1000), (3, 10)):
            with ss.Writer(self.logdir).run() as run:
                run.add_event(point(step, wall_time))
        self.assertEqual(ss.read(self.logdir).scalars(".", "loss").values.tolist(), [0, 1, 2, 3])

    def test_a_marker_spares_what_live_writers_log_after_it(self):
        workers, chief = [self.open_writer().run() for _ in range(2)], self.open_writer().run()
        for run in workers:
            run.text("hello", "", 0)
            run.flush()
        chief.resume(0)
        chief.flush()
        for number, run in enumerate(workers):
            run.scalar(f"loss{number}", 1, 0)
            run.flush()
        self.assertEqual(list(ss.read(self.logdir).tags(".")), ["loss0", "loss1"])

    def test_a_renamed_copy_is_not_our_latest_file(self):
        for rate in (1, 2):
            with ss.Writer(self.logdir).run() as run:
                run.scalar("loss", rate, 0)
                run.finish("done" if rate == 1 else "pruned")
        first = support.event_files(self.logdir)[0]
        shutil.copy(first, self.logdir / f"old_{first.name}")
        (curve,) = ss.read(self.logdir).curves("loss").values()
        self.assertEqual((curve.values.tolist(), curve.status), ([2], "pruned"))

    def test_refresh_finds_the_kind_in_a_file_that_came_late(self):
        def tensor(step, plugin):
            value = {"tag": "loss", "tensor": {"dtype": "DT_FLOAT", "float_val": [1]}}
            value["metadata"] = {"plugin_data": {"plugin_name": plugin}}
            return event_pb2.Event(step=step, wall_time=step, summary={"value": [value]})

        self.write(2, tensor(2, ""))
        logs = ss.read(self.logdir)
        self.write(1, tensor(1, "scalars"))
        logs.refresh()
        self.assertEqual(logs.scalars(".", "loss").steps.tolist(), [1, 2])

    def test_a_pr_curve_of_the_wrong_shape_is_a_problem(self):
        value = {"tag": "pr", "metadata": {"plugin_data": {"plugin_name": "pr_curves"}}}
        value["tensor"] = {"dtype": "DT_FLOAT", "float_val": [1]}
        self.write(1, event_pb2.Event(summary={"value": [value]}))
        with self.assertWarnsOnce("damaged"):
            self.assertEmpty(ss.read(self.logdir).tags("."))

    def test_side_files_are_passed_over(self):
        path = self.write(1, point(0, 1), tail=b"torn")
        self.write("2.profile-empty", event_pb2.Event(wall_time=2, file_version="brain.Event:2"))
        names = [f"._{path.name}", f".{path.name}.crc", f"{path.name}:Zone.Identifier"]
        for name in (*names, f"{path.name}.gz"):
            (self.logdir / name).write_bytes(gzip.compress(b"x" * 99))
        logs = ss.read(self.logdir)
        self.assertEqual((logs.problems, len(logs.passed_over)), ([], 4))
        path.unlink()
        with self.assertWarnsOnce("compressed.*Unpack"):
            ss.read(self.logdir)

    def test_the_path_of_one_file(self):
        self.write(2, point(1, 2))
        self.assertLen(ss.read(self.write(1, point(0, 1))).scalars(".", "loss"), 1)

    def test_refresh_reads_only_what_is_new_and_changes_no_series(self):
        run = self.open_writer().run("a")
        for step in range(20_000):
            run.scalar("loss", 1, step)
        run.flush()
        logs = ss.read(self.logdir)
        before = logs.scalars("a", "loss")
        self.assertFalse(logs.refresh())
        run.resume(5)
        run.scalar("loss", 2, 5)
        run.flush()
        # Damage among what was read already shows that it is not read again.
        with open(*support.event_files(self.logdir / "a"), "r+b") as file:
            file.write(b"spoiled")
        self.assertTrue(logs.refresh())
        self.assertEqual(logs.scalars("a", "loss").values.tolist(), [1, 1, 1, 1, 1, 2])
        self.assertEqual((len(before), before.values.max()), (20_000, 1))


class DescriptionTest(support.TestCase):
    def test_status(self):
        with ss.Writer(self.logdir) as writer:
            for status in ("done", "pruned", "failed"):
                writer.run(status).finish(status)
            writer.run("killed").scalar("loss", 1, 0)
            writer.run("went on").finish()
            writer.run("went on").scalar("loss", 1, 0)
            self.assertRaisesRegex(ValueError, "'pruned'", writer.run("x").finish, "ok")
        ss.Writer(self.logdir).run("again").finish()
        ss.Writer(self.logdir).run("again").hparams({"width": 8})
        logs = ss.read(self.logdir, tags="loss")
        self.assertEqual(
            {run: logs.status(run) for run in logs.runs if logs.status(run)},
            {"done": "done", "pruned": "pruned", "failed": "failed"},
        )

    def test_a_split_has_its_runs_status(self):
        run = self.open_writer().run("a")
        run.split("valid").scalar("loss", 1, 0)
        run.finish("failed")
        self.assertEqual(ss.read(self.logdir).curves("loss")["a/valid"].status, "failed")

    def test_odd_hparams_are_neither_loaded_nor_told_apart_by_address(self):
        class Data:
            __len__ = __getitem__ = self.fail

        with ss.Writer(self.logdir).run() as run:
            run.hparams({"data": Data(), "steps": [print, lambda: 0]})
        self.assertNotIn("0x", str(ss.read(self.logdir).hparams(".")))

    def test_hparams_are_inherited_and_can_be_columns(self):
        with ss.Writer(self.logdir) as writer:
            writer.run("cfg").hparams({"lr": 0.5, "seed": -1, "step": 3})
            writer.run("cfg/seed0").hparams({"seed": 0})
            writer.run("cfg/seed0").scalar("loss", 1, 7)
        logs, whole = ss.read(self.logdir, runs="*/*"), {"lr": 0.5, "seed": 0, "step": 3}
        self.assertEqual(logs.hparams("cfg/seed0"), {"seed": 0})
        self.assertEqual(logs.hparams("cfg/seed0", inherit=True), whole)
        self.assertEqual(logs.leaderboard("loss", mode="min")[0].hparams, whole)
        (row,) = logs.to_pandas(hparams=True).to_dict("records")
        self.assertEqual((row["step"], row["hparams/step"], row["lr"]), (7, 3, 0.5))

    def test_a_name_that_only_one_writer_sanitized(self):
        for sanitize in (False, True):
            with ss.Writer(self.logdir, sanitize=sanitize) as writer:
                writer.run(str(sanitize)).scalar("Validation Loss", 1, 0)
        for name in ("Validation Loss", "Validation_Loss"):
            self.assertLen(ss.read(self.logdir, tags=name).leaderboard(name, mode="min"), 2)


if __name__ == "__main__":
    absltest.main()
