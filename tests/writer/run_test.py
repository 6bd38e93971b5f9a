"""Runs, names, steps and scalars."""

import math
import os
import pathlib
import struct

import hypothesis
import numpy as np
from absl.testing import absltest, parameterized
from hypothesis import strategies as st
from tensorboard.compat.proto import event_pb2, summary_pb2

import scoped_summary as ss
from scoped_summary.events import wire
from scoped_summary.kinds import scalar
from tests import support


def numbers(found):
    return {tag: value.simple_value for tag, value in found.items()}


class RunTest(support.TestCase):
    def test_folders(self):
        with ss.Writer(self.logdir) as writer:
            writer.run().scalar("loss", 1, 0)
            writer.run("/lr=0.1, wide", "round/1").split("valid").scalar("loss", 2, 0)
            writer.run("idle").split("idle")
        folders = {
            str(path.parent.relative_to(self.logdir)) for path in self.logdir.rglob("*tfevents*")
        }
        self.assertEqual(folders, {".", "round/1/lr=0.1, wide/valid"})
        self.assertFalse((self.logdir / "idle").exists())
        self.assertEqual(support.events(self.logdir)[0].file_version, "brain.Event:2")

    @parameterized.parameters("..", "../x", "a/../../x", "x.tfevents")
    def test_nothing_leads_out_of_the_logdir(self, name):
        writer = self.open_writer()
        self.assertRaises(ValueError, writer.run, name)
        self.assertRaises(ValueError, writer.run, "a", name)
        self.assertRaises(ValueError, writer.run().split, name)
        self.assertRaises(ValueError, writer.write, {}, 0, split=name)

    def test_the_same_object_reopened(self):
        writer = self.open_writer()
        run = writer.run("a")
        self.assertIs(run.split("valid"), writer.run("valid", "a"))
        run.scalar("loss", 1, 0)
        run.close()
        self.assertRaisesRegex(ValueError, "closed", run.scalar, "loss", 1, 1)
        self.assertIs(writer.run("a"), run)
        run.scalar("loss", 1, 2)
        run.flush()
        self.assertEqual(support.steps(self.logdir / "a"), [0, 2])

    def test_logging_after_close(self):
        with ss.Writer(self.logdir) as writer:
            run = writer.run()
            run.scalars({"loss": 1}, 0)
        writer.close()
        self.assertRaisesRegex(ValueError, "closed", run.scalars, {"loss": 1}, 1)
        self.assertRaisesRegex(ValueError, "closed", writer.run("new").text, "x", "x", 1)
        self.assertRaisesRegex(ValueError, "closed", writer.write, {}, 1)
        with run:
            run.reopen()
            run.split("valid").scalar("loss", 1, 2)
        self.assertEqual(support.steps(self.logdir / "valid"), [2])

    def test_skip_touches_no_disk(self):
        with ss.Writer(self.logdir, skip=True) as writer:
            writer.write(object(), 0)
            run = writer.run("a").split("b")
            run.scalar("x", object(), 0)
            run.hparams({"x": 1})
            run.resume(3)
            run.flush()
        self.assertFalse(self.logdir.exists())

    def test_a_relative_logdir_survives_chdir(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.top)
        with ss.Writer("logs") as writer:
            os.chdir("/")
            writer.run().scalar("loss", 1, 0)
        self.assertEqual(support.steps(self.logdir), [0])

    @parameterized.parameters(
        ((None,), {}, TypeError),
        (("",), {}, ValueError),
        ((pathlib.PurePosixPath("s3://bucket/x"),), {}, ValueError),
        (("file://host/x",), {}, ValueError),
        (("x",), {"flush_secs": 0}, ValueError),
    )
    def test_bad_settings(self, arguments, options, error):
        self.assertRaises(error, ss.Writer, *arguments, **options)

    @parameterized.parameters(({"loss": 1.0},), (None,), (b"bytes",))
    def test_write_takes_only_what_was_collected(self, values):
        self.assertRaisesRegex(TypeError, "collect", self.open_writer().write, values, 0)


class NameTest(support.TestCase):
    def test_names_that_sanitize_alike_stay_two_series(self):
        with (
            self.assertWarnsOnce("'acc#1' is recorded as 'acc_1_1'"),
            ss.Writer(self.logdir).run() as run,
        ):
            for step in range(2):
                run.scalar("acc@1", 1, step)
                run.scalars({"acc#1": 2}, step)
        self.assertEqual(support.points(self.logdir, "acc_1"), [(0, 1), (1, 1)])
        self.assertEqual(support.points(self.logdir, "acc_1_1"), [(0, 2), (1, 2)])

    def test_without_sanitizing(self):
        with ss.Writer(self.logdir, sanitize=False).run() as run:
            run.scalar("/top 1 (val)/", 1, 0)
            self.assertRaisesRegex(ValueError, "Unicode", run.scalar, "\udc80", 1, 0)
        self.assertCountEqual(support.values(self.logdir), ["top 1 (val)"])

    def test_a_tag_keeps_its_kind_and_a_refusal_claims_nothing(self):
        with ss.Writer(self.logdir).run() as run:
            self.assertRaises(TypeError, run.histogram, "x", "oops", 0)
            run.scalar("x", 1, 0)
            self.assertRaisesRegex(ValueError, "'x'.*scalar.*histogram", run.histogram, "x", [1], 1)
            run.image("x", np.ones((2, 2)), 1, max_outputs=1)
            self.assertRaisesRegex(ValueError, "kind image", run.scalar, "x/image", 1, 1)
            self.assertRaises(ValueError, run.scalars, {"y": 1, "x/image": 1}, 1)
            run.histogram("y", [1], 1)
            run.scalar("x", 2, 2)
        self.assertEqual(support.points(self.logdir, "x"), [(0, 1), (2, 2)])

    @parameterized.parameters((None, TypeError), (["x"], TypeError), ("x" * 4097, ValueError))
    def test_bad_names(self, name, error):
        self.assertRaisesRegex(error, "name", self.open_writer().run().scalar, name, 1, 0)


class ScalarTest(support.TestCase):
    @parameterized.parameters(
        (True, 1),
        (np.array([[2.5]]), 2.5),
        ([3], 3),
        (np.int8(-4), -4),
        (1e39, math.inf),
        (-(10**400), -math.inf),
        (np.longdouble(2), 2),
        (math.nan, math.nan),
        (np.ma.masked, math.nan),
    )
    def test_numbers_on_the_first_call_and_on_later_ones(self, value, expected):
        with ss.Writer(self.logdir).run() as run:
            for step in range(2):
                run.scalar("loss", value, step)
            if not isinstance(value, list):
                run.scalars({"loss": value}, 2)
        found = [number for _, number in support.points(self.logdir)]
        np.testing.assert_equal(found, [expected] * (2 if isinstance(value, list) else 3))

    @parameterized.parameters(
        (1 + 2j, 0, TypeError, "'loss' must be real"),
        (np.complex64(1), 0, TypeError, "'loss' must be real"),
        ("1", 0, TypeError, "str '1'"),
        (None, 0, TypeError, "None"),
        ([1, 2], 0, ValueError, r"'loss' has shape \(2,\)"),
        (1, 1.0, TypeError, "step of scalar 'loss'"),
        (1, None, TypeError, "step"),
        (1, True, TypeError, "step"),
        (1, 2**63, ValueError, "int64"),
    )
    def test_refusals_leave_the_run_usable(self, value, step, error, pattern):
        with ss.Writer(self.logdir).run() as run:
            for good_step in range(2):
                self.assertRaisesRegex(error, pattern, run.scalar, "loss", value, step)
                run.scalar("loss", 1, good_step)
        self.assertEqual(support.steps(self.logdir), [0, 1])

    def test_steps(self):
        with ss.Writer(self.logdir).run() as run:
            for step in (-(2**63), np.int8(-1), np.array(0), np.uint64(5), 2**63 - 1):
                run.scalar("loss", 1, step)
        self.assertEqual(support.steps(self.logdir), [-(2**63), -1, 0, 5, 2**63 - 1])

    def test_mappings_and_vectors(self):
        mapping = {"a": {"b": 1, 7: 2}, "v": np.array([3, 4]), "one": np.array([5]), "list": [6]}
        self.assertEqual(
            numbers(self.logged("scalars", mapping, 0)),
            {"a/b": 1, "a/7": 2, "v_0": 3, "v_1": 4, "one": 5, "list_0": 6},
        )

    @parameterized.parameters(({"v": [1, 2], "v_0": 3},), ({"ok": 1, "m": np.ones((2, 2))},))
    def test_scalars_are_all_or_none(self, mapping):
        with ss.Writer(self.logdir).run() as run:
            self.assertRaises(ValueError, run.scalars, mapping, 0)
        self.assertEmpty(support.events(self.logdir))

    def test_echo_needs_no_logging_set_up(self):
        result = self.run_python("""
            run = ss.Writer(logdir, echo=True, sanitize=False).run("net").split("valid")
            for step in (1, 2):
                run.scalars({"loss": 0.25, "\\x1b[2J": 1}, step)
        """)
        self.assertEqual(
            [line.partition("[")[2] for line in result.stderr.splitlines()],
            [f"net/valid] step {step}: loss=0.25 \\x1b[2J=1" for step in (1, 2)],
        )

    @hypothesis.settings(support.SEEDED, max_examples=500)
    @hypothesis.given(
        st.floats(1, 1e12),
        st.integers(-(2**63), 2**63 - 1),
        st.lists(
            st.tuples(st.text(min_size=1, max_size=200), st.floats(width=32, allow_nan=False)),
            min_size=1,
        ),
    )
    def test_hand_packed_bytes_are_protobufs(self, wall_time, step, pairs):
        tags, floats = zip(*pairs, strict=True)
        packed = wire.event(wall_time, step, scalar.pack(list(map(scalar.prefix, tags)), floats))
        values = [summary_pb2.Summary.Value(tag=tag, simple_value=number) for tag, number in pairs]
        expected = event_pb2.Event(wall_time=wall_time, step=step, summary={"value": values})
        self.assertEqual(packed, expected.SerializeToString())
        self.assertEndsWith(packed, struct.pack("<f", floats[-1]))


if __name__ == "__main__":
    absltest.main()
