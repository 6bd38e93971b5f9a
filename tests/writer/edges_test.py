"""Races, real signals and limits: a run's life does not depend on who holds it."""

import errno
import pickle
import random
import sys
import threading
import time
from unittest import mock

import numpy as np
from absl.testing import absltest, parameterized
from google.protobuf import text_format

import scoped_summary as ss
from scoped_summary import names
from scoped_summary.writer.recorder import Recorder
from tests import support

HUGE = 10**9


class LifeTest(support.TestCase):
    @parameterized.parameters(range(3))
    def test_writing_races_with_closing_and_reopening(self, seed):
        writer, summary, count = ss.Writer(self.logdir), ss.ArraySummary("r"), 400
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-5)

        pauses, log_scalars = random.Random(seed), Recorder.log_scalars

        def log_late(*arguments):  # A whole close must fit between finding a run and logging.
            time.sleep(pauses.choice([0] * 9 + [0.01]))
            return log_scalars(*arguments)

        self.enter_context(mock.patch.object(Recorder, "log_scalars", log_late))

        def write():
            for step in range(count):
                summary.scalar("loss", step)
                writer.write(summary.collect(), step, split="valid" if seed == 2 else None)

        (writing := threading.Thread(target=write)).start()
        while writing.is_alive():
            writer.run("r").close()
        writer.close()
        folder = self.logdir / ("r/valid" if seed == 2 else "r")
        self.assertEqual(support.steps(folder), list(range(count)))

    def test_no_code_runs_when_a_run_is_dropped(self):
        writer, calls = self.open_writer(), []
        runs = [writer.run("open"), writer.run("closed"), writer.run("closed").split("valid")]
        runs[1].close()
        sys.setprofile(lambda frame, event, _: calls.append(frame) if event == "call" else None)
        del runs
        sys.setprofile(None)
        self.assertEmpty(calls)

    def test_ctrl_c_always_stops_a_loop_that_takes_runs(self):
        self.run_python(f"""
            import random, signal, time
            writer, pauses = ss.Writer({str(self.logdir)!r}), random.Random(0)
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            for attempt in range(300):
                try:
                    deadline = time.monotonic() + 5
                    signal.setitimer(signal.ITIMER_REAL, pauses.uniform(1e-4, 3e-3))
                    while time.monotonic() < deadline:
                        writer.run("a").split("valid").scalar("loss", 1.0, attempt)
                except KeyboardInterrupt:
                    continue
                raise AssertionError("The interrupt was lost.")
        """)

    def test_no_code_runs_when_a_closed_writer_is_dropped(self):
        self.run_python("""
            import gc
            for close in (lambda: writer.close(), lambda: run.close()):
                writer, called = ss.Writer(logdir), []
                (run := writer.run("a")).scalar("loss", 1, 0)
                close()
                gc.collect()
                sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame))
                del writer, run
                gc.collect()
                sys.setprofile(None)
                assert not called, called
        """)

    @parameterized.parameters(True, False)
    def test_a_closed_run_takes_new_hparams_whether_or_not_it_is_held(self, is_held):
        writer, held = self.open_writer(), []
        for rate in (1, 2):
            with writer.run("a") as run:
                run.hparams({"rate": rate})
            held += [run] if is_held else []
            del run
        self.assertEqual(ss.read(self.logdir).hparam_sets("a"), [{"rate": 1}, {"rate": 2}])

    def test_a_resume_reaches_the_splits_of_a_run_that_was_freed(self):
        writer = self.open_writer()
        with writer.run("a") as run:
            run.split("valid").series("loss", [1, 2, 3], range(3))
        del run
        with writer.run("a") as run:
            run.resume(1)
        self.assertLen(ss.read(self.logdir).scalars("a/valid", "loss"), 1)

    def test_a_layout_outlives_a_resume_from_the_start(self):
        with ss.Writer(self.logdir).run() as run:
            run.layout({"losses": ["a", "b"]})
        with ss.Writer(self.logdir).run() as run:
            run.resume(0)
        self.assertIn("custom_scalars__config__", ss.read(self.logdir).tags("."))

    def test_a_stand_in_that_a_release_pickled(self):
        stored = (support.ROOT / "tests/data/summary-writer-0.2.pickle").read_bytes()
        logdir = str(self.logdir).encode()
        with pickle.loads(stored.replace(b"/LOGDIR", logdir)) as writer:
            writer.add_scalar("loss", 0.5, 1)
            writer.add_scalars("both", {"a": 1}, 1)
        self.assertEqual(ss.read(self.logdir).runs, [".", "both_a"])

    def test_a_refused_add_hparams_leaves_nothing(self):
        with ss.torch.SummaryWriter(self.logdir) as writer:
            writer.add_scalar("loss", 1, 0)
            self.assertRaises(TypeError, writer.add_hparams, {"rate": 1}, {"a": 1, "b": "high"})
            writer.add_hparams({"rate": 2}, {"a": 1})
        self.assertEqual(ss.read(self.logdir).hparams(".", inherit=True), {"rate": 2})

    def test_names_that_windows_reserves(self):
        self.assertEqual(names.run_folder("aux/con"), "aux/con")
        with mock.patch.object(names, "_IS_WINDOWS", True):
            self.assertEqual(names.run_folder("aux/CON.1/conv"), "%61ux/%43ON.1/conv")
            with ss.Writer(self.logdir).run("aux") as run:
                run.scalar("loss", 1, 0)
            self.assertLen(ss.read(self.logdir).scalars("aux", "loss"), 1)


class GrowthTest(support.TestCase):
    def test_what_is_past_a_limit_is_refused_in_little_memory(self):
        self.run_python(f"""
            import itertools, resource, numpy as np
            writer = ss.Writer({str(self.logdir)!r})
            run, stand_in = writer.run(), ss.torch.SummaryWriter({str(self.logdir)!r})
            zeros = lambda *shape: np.broadcast_to(np.float32(0), shape)
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
            for call in [
                lambda: run.embedding("e", zeros(100_000, 1024), 0),
                lambda: run.scalars({{"v": zeros({HUGE})}}, 0),
                lambda: run.series("s", range({HUGE}), range({HUGE})),
                lambda: writer.write({{}}, range({HUGE})),
                lambda: writer.write({{}}, 0, members=range({HUGE})),
                lambda: writer.write({{}}, 0, members=itertools.count()),
                lambda: writer.run("a/" * 1100),
                lambda: stand_in.add_histogram("h", [1, 2], bins={HUGE}),
            ]:
                try:
                    call()
                except ValueError as error:
                    assert "more than" in str(error) or "at most" in str(error), error
                else:
                    raise AssertionError(call.__code__.co_firstlineno)
        """)

    def test_the_projectors_config_is_parsed_once(self):
        parse = self.enter_context(mock.patch.object(text_format, "Parse", wraps=text_format.Parse))
        with ss.Writer(self.logdir).run() as run:
            for step in [*range(20), 3]:
                run.embedding("e", np.eye(2), step)
        self.assertEqual(parse.call_count, 1)
        config = (self.logdir / "projector_config.pbtxt").read_text()
        self.assertEqual(config.count("tensor_name"), 20)

    def test_weights_too_small_for_the_pr_dashboard(self):
        with ss.Writer(self.logdir).run() as run, self.assertWarnsOnce("average 1"):
            run.pr_curve("p", [0, 1, 1, 0], [0.1, 0.9, 0.6, 0.4], 0, weights=[0.25] * 4)


class GcsTest(support.TestCase):
    """Against a file system in memory that raises what gcsfs raises."""

    def store(self, **attributes):
        fsspec = support.require("fsspec")
        asyn = support.require("fsspec.asyn")
        memory = support.require("fsspec.implementations.memory").MemoryFileSystem
        uploads = []

        def pipe_file(files, path, value, **options):
            if files.exists(path):
                uploads.append(path)
                if files.refusal:
                    raise files.refusal
            memory.pipe_file(files, path, value)

        attributes = {
            "protocol": "bucket",
            "store": {},
            "pseudo_dirs": [""],
            "cachable": False,
            "async_impl": True,
            "loop": asyn.get_loop(),
            "split_path": lambda files, path: path.split("/"),
            "_strip_protocol": classmethod(lambda _, path: "/" + path.split("://")[-1].strip("/")),
            "pipe_file": pipe_file,
            "refusal": None,
            **attributes,
        }
        fsspec.register_implementation("bucket", type("Bucket", (memory,), attributes), True)
        with ss.Writer("bucket://b/logs").run() as run:
            for step in range(3):
                run.scalar("loss", 1, step)
                run.flush()
        self.assertLen(ss.read("bucket://b/logs").scalars(".", "loss"), 3)
        return uploads

    @parameterized.parameters(
        OSError("Forbidden: b/o\nIt lacks storage.objects.delete access."),
        FileExistsError("b/o"),
        OSError(errno.EINVAL, "Precondition failed"),
    )
    def test_a_bucket_that_refuses_overwriting_gets_more_objects(self, refusal):
        self.assertLen(self.store(refusal=refusal), 1)

    def test_a_zonal_bucket_is_never_overwritten(self):
        async def is_zonal(files, bucket):
            return True

        self.assertEmpty(self.store(_is_zonal_bucket=is_zonal))
        self.assertLen(self.store(), 2)


if __name__ == "__main__":
    absltest.main()
