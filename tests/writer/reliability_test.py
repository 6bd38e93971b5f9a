"""The writer's promises, against real processes, signals and limits."""

import concurrent.futures
import gc
import itertools
import shutil
import sys
import tracemalloc

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support

FULL_DISK = """
    import resource, warnings

    def limit_files_to(size):
        sys.dont_write_bytecode = True  # Python would cache truncated bytecode.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def failure_of(call):
        try:
            call()
        except OSError as error:
            return str(error)
"""


def interrupted_at(line, rival, function, *args):
    """Calls a function, and a rival before its nth line, as a thread switch or a signal might.

    Only the library's lines count. Returns whether the call had that many.
    """
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line:
            rival()
        return trace if frame.f_globals.get("__name__", "").startswith(ss.__name__) else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*args)
    finally:
        sys.settrace(before)
    return next(lines) > line


class EndingTest(support.TestCase):
    @parameterized.named_parameters(
        ("kill_after_flush", 1e9, "writer.flush(); os.kill(os.getpid(), 9)", -9),
        ("kill_after_flush_secs", 0.5, "time.sleep(2); os.kill(os.getpid(), 9)", -9),
        ("exit", 1e9, "", 0),
        ("exception", 1e9, "raise KeyError", 1),
        ("dropped", 1e9, "del writer, run; os._exit(0)", 0),
    )
    def test_nothing_is_lost(self, flush_secs, ending, status):
        code = f"""
            writer = ss.Writer(logdir, flush_secs={flush_secs})
            run = writer.run()
            for step in range(105):
                run.scalar("loss", 1, step)
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
            {ending}
        """
        self.run_python(code, status)
        self.assertEqual(support.steps(self.logdir), list(range(105)))

    def test_logging_while_python_ends(self):
        self.run_python("""
            import atexit, threading

            run = ss.Writer(logdir).run()
            atexit.register(lambda: run.scalar("loss", 1, 2))
            run.scalar("loss", 1, 0)
            threading.Timer(0.3, run.scalar, ("loss", 1, 1)).start()
        """)
        self.assertEqual(support.steps(self.logdir), [0, 1, 2])

    @parameterized.parameters("fork", "spawn", "forkserver")
    def test_a_multiprocessing_child_that_just_returns(self, method):
        self.run_python(f"""
            import multiprocessing

            kept = []

            def child():
                kept.append(ss.Writer(logdir, flush_secs=1e9))
                kept[0].run().scalar("loss", 1, 0)

            if __name__ == "__main__":
                multiprocessing.get_context({method!r}).Process(target=child).start()
        """)
        self.assertEqual(support.steps(self.logdir), [0])

    def test_close_syncs(self):
        self.run_python("""
            synced, fsync = [], os.fsync
            os.fsync = lambda file: (synced.append(os.fstat(file).st_ino), fsync(file))
            with ss.Writer(logdir) as writer:
                writer.run().scalar("loss", 1, 0)
                writer.flush()
            assert {entry.inode() for entry in os.scandir(logdir)} < set(synced)
        """)

    def test_interrupts_and_handlers_in_mid_call(self):
        result = self.run_python("""
            run = ss.Writer(logdir, flush_secs=0.001).run()
            done, step, is_inside = [], 0, False

            def handler(*_):
                run.flush()
                signal.setitimer(signal.ITIMER_REAL, 0.0007)
                if is_inside:
                    raise KeyboardInterrupt

            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
            while step - len(done) < 300:
                try:
                    is_inside = True
                    run.scalar("loss", 1, step)
                    if step % 50 == 0:
                        run.flush()
                    is_inside = False
                    done.append(step)
                except KeyboardInterrupt:
                    is_inside = False
                step += 1
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            run.close()
            print(*done)
        """)
        steps = support.steps(self.logdir)
        self.assertEqual(steps, sorted(set(steps)))
        self.assertContainsSubset(map(int, result.stdout.split()), steps)

    def test_an_interrupt_at_each_point_of_a_call(self):
        # Python runs handlers as a function starts and as a built-in returns. So does this.
        result = self.run_python("""
            import faulthandler, itertools

            def handle_at(point, run):
                points = itertools.count()

                def profile(frame, event, _):
                    if event in ("call", "c_return") and next(points) == point:
                        reached.append(point)
                        run.flush()
                        raise KeyboardInterrupt

                return profile

            reached, interrupted = [], []
            # Python itself discards what a finalizer raises.
            sys.unraisablehook = lambda _: interrupted.append(point)
            for point in itertools.count():
                faulthandler.dump_traceback_later(30, exit=True)
                with ss.Writer(logdir).run(f"at_{point}") as run:
                    run.scalar("loss", 1, 0)
                    run.close()
                    run.reopen()
                    try:
                        sys.setprofile(handle_at(point, run))
                        run.scalar("loss", 1, 1)
                        run.flush()
                        run.close()
                        sys.setprofile(None)
                    except KeyboardInterrupt:
                        interrupted.append(point)
                    run.reopen()
                    run.scalar("loss", 1, 2)
                if point not in reached:
                    break
            assert interrupted == reached, set(reached) - set(interrupted)
            print(point)
        """)
        self.assertGreater(int(result.stdout), 50)
        for folder in self.logdir.iterdir():
            self.assertIn(support.steps(folder), ([0, 2], [0, 1, 2]))


class FailingDiskTest(support.TestCase):
    def test_reported_and_then_all_written(self):
        self.run_python(
            FULL_DISK
            + """
    writer = ss.Writer(logdir, flush_secs=0.02)
    run = writer.run()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        limit_files_to(1001)
        for step in range(200):
            run.scalar("loss", 1, step)
            time.sleep(0.001)
        assert logdir in failure_of(writer.flush)
        assert logdir in failure_of(writer.close)
    assert [each.category for each in caught] == [ss.SummaryWarning], caught
    limit_files_to(resource.RLIM_INFINITY)
    writer.close()
    os._exit(0)
"""
        )
        self.assertEqual(support.steps(self.logdir), list(range(200)))
        self.assertLen(support.event_files(self.logdir), 1)

    def test_past_the_backlog_calls_raise(self):
        result = self.run_python(
            FULL_DISK
            + """
    run = ss.Writer(logdir).run()
    limit_files_to(100)
    step = 0
    while not (message := failure_of(lambda: run.text("loss", "x" * 2**20, step))):
        step += 1
    assert "256 MiB" in message and logdir in message
    limit_files_to(resource.RLIM_INFINITY)
    run.text("loss", "room again", step)
    print(step)
"""
        )
        self.assertBetween(int(result.stdout), 250, 256)
        self.assertEqual(support.steps(self.logdir), list(range(int(result.stdout) + 1)))

    def test_a_failure_at_exit_is_told(self):
        code = (
            FULL_DISK
            + "    run = ss.Writer(logdir).run(); limit_files_to(0); run.scalar('x', 1, 0)"
        )
        self.assertIn("Unwritten summaries end with the process", self.run_python(code).stderr)

    def test_an_unusable_logdir_fails_at_once(self):
        self.logdir.touch()
        self.assertRaises(OSError, ss.Writer, self.logdir)
        self.assertRaises(OSError, ss.Writer, self.logdir / "below")

    def test_one_failing_run_does_not_hold_up_the_others(self):
        writer = self.open_writer()
        (self.logdir / "bad").touch()
        with self.assertWarnsOnce("bad"):
            for scope in ("bad", "good"):
                writer.run(scope).scalar("loss", 1, 0)
            self.assertRaisesRegex(OSError, "bad", writer.flush)
        writer.run("good").flush()
        self.assertEqual(support.steps(self.logdir / "good"), [0])
        (self.logdir / "bad").unlink()
        support.wait_until(lambda: support.steps(self.logdir / "bad"))


class FilesTest(support.TestCase):
    def log(self, run, step):
        run.scalar("loss", 1, step)
        run.flush()

    @parameterized.parameters("events.out.tfevents.9999999999.host", "zzz.tfevents", "a.tfevents")
    def test_a_new_file_sorts_last(self, existing):
        self.logdir.mkdir()
        (self.logdir / existing).touch()
        for step in range(30):
            self.log(ss.Writer(self.logdir).run(), step)
        self.assertEqual(support.event_files(self.logdir)[0].name, existing)
        self.assertEqual(support.steps(self.logdir), list(range(30)))

    def test_moves_past_a_later_file(self):
        run = self.open_writer().run()
        for step in range(0, 6, 2):
            self.log(run, step)
            self.log(ss.Writer(self.logdir).run(), step + 1)
        self.assertEqual(support.steps(self.logdir), list(range(6)))

    def test_two_live_writers_do_not_breed_files(self):
        runs = [self.open_writer().run() for _ in range(2)]
        for step in range(100):
            self.log(runs[step % 2], step)
        self.assertCountEqual(support.steps(self.logdir), range(100))
        self.assertLen(support.event_files(self.logdir), 3)

    @parameterized.parameters("delete", "truncate")
    def test_a_spoiled_file_is_left_for_a_new_one(self, how):
        run = self.open_writer().run("a")
        self.log(run, 0)
        (old,) = support.event_files(self.logdir / "a")
        shutil.rmtree(self.logdir) if how == "delete" else old.write_bytes(b"")
        self.log(run, 1)
        self.assertNotEqual(support.event_files(self.logdir / "a")[-1], old)
        self.assertEqual(support.steps(self.logdir / "a"), [1])

    def test_what_another_added_to_a_file_is_not_overwritten(self):
        run = self.open_writer().run("a")
        self.log(run, 0)
        (old,) = support.event_files(self.logdir / "a")
        old.write_bytes(grown := old.read_bytes() + b"junk")
        self.log(run, 1)
        self.assertEqual(old.read_bytes(), grown)
        with self.assertWarnsRegex(ss.SummaryWarning, "4 damaged bytes"):
            logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars("a", "loss").steps.tolist(), [0, 1])

    def test_new_files_that_vanish_are_an_error_and_no_loss(self):
        self.run_python("""
            def remove_before_writing(event, arguments):
                if is_hostile and event == "open" and arguments[1] is None:
                    if "tfevents" in arguments[0] and os.path.exists(arguments[0]):
                        os.remove(arguments[0])

            run, is_hostile = ss.Writer(logdir).run(), True
            sys.addaudithook(remove_before_writing)
            run.scalar("loss", 1, 0)
            try:
                run.flush()
            except OSError as error:
                assert "removed or changed" in str(error), error
                is_hostile = False
            assert not is_hostile
            run.close()
        """)
        self.assertEqual(support.steps(self.logdir), [0])


class SharingTest(support.TestCase):
    def test_threads(self):
        def work(number):
            for step in range(2000):
                writer.run("shared").scalar(f"t{number}", 1, step)
                if step % 300 == 0:
                    writer.flush()

        with (
            ss.Writer(self.logdir, flush_secs=0.005) as writer,
            concurrent.futures.ThreadPoolExecutor(6) as pool,
        ):
            list(pool.map(work, range(6)))
        for number in range(6):
            self.assertEqual(support.steps(self.logdir / "shared", f"t{number}"), list(range(2000)))

    def test_scalars_that_join_an_event_while_it_is_taken(self):
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-6)

        def work(tag):
            for number in range(20_000):
                run.scalar(tag, number, 0)

        with (
            ss.Writer(self.logdir, flush_secs=1e-4).run() as run,
            concurrent.futures.ThreadPoolExecutor(3) as pool,
        ):
            list(pool.map(work, "abc"))
        expected = [(0, number) for number in range(20_000)]
        for tag in "abc":  # assertEqual would spend many minutes on the diff.
            np.testing.assert_array_equal(support.points(self.logdir, tag), expected)

    @parameterized.product(rival_step=(1, 2), then_flushes=(False, True))
    def test_a_rival_cuts_in_at_any_line(self, rival_step, then_flushes):
        def rival():
            run.scalar("rival", 1, rival_step)
            if then_flushes:
                run.flush()
                self.assertIn((rival_step, 1), support.points(run.get_logdir(), "rival"))

        writer = self.open_writer(flush_secs=1e9)
        for line in itertools.count():
            with writer.run(f"line{line}") as run:
                run.scalars({"loss": 0, "rival": 0}, 0)
                run.flush()
                if not interrupted_at(line, rival, run.scalar, "loss", 1, 2):
                    break
                run.scalar("rival", 2, 2)
            self.assertEqual(support.points(run.get_logdir()), [(0, 0), (2, 1)])
            self.assertEqual(
                support.points(run.get_logdir(), "rival"), [(0, 0), (rival_step, 1), (2, 2)]
            )
        self.assertGreater(line, 10)

    def test_forked_children_while_a_thread_logs(self):
        result = self.run_python("""
            import multiprocessing, threading

            run = ss.Writer(logdir, flush_secs=0.01).run()
            stop, logged = threading.Event(), []

            def busy():
                while not stop.wait(0.0002):
                    run.scalar("parent", 1, len(logged))
                    logged.append(None)

            (thread := threading.Thread(target=busy)).start()
            fork = multiprocessing.get_context("fork")
            for step in range(20):
                child = fork.Process(target=run.scalar, args=("child", 1, step))
                child.start()
                child.join()
            stop.set()
            thread.join()
            print(len(logged))
        """)
        self.assertEqual(support.steps(self.logdir, "parent"), list(range(int(result.stdout))))
        self.assertEqual(support.steps(self.logdir, "child"), list(range(20)))

    def test_logging_imports_nothing(self):
        # A child that is forked during another thread's import waits on its lock for ever.
        result = self.run_python("""
            import numpy as np
            from scoped_summary import stats

            writer = ss.Writer(logdir, echo=True)
            loaded = set(sys.modules)
            with writer, writer.run("a") as run:
                run.resume(0)
                run.hparams({"depth": 1})
                run.scalar("scalar", 1, 0)
                run.scalars({"scalars": np.ones(1)}, 0)
                run.histogram("histogram", [1, np.nan], 0)
                run.image("image", np.eye(4), 0)
                run.video("video", np.eye(12).reshape(3, 4, 4, 3), 0)
                run.audio("audio", np.zeros(8), 0, sample_rate=8000)
                run.text("text", [["a", "_b"]], 0, verbatim=True)
                run.tensor("tensor", np.eye(2), 0)
                stats.metric(run.split("valid"), "metric", [1.0, 2.0], 0)
            print(*sorted(set(sys.modules) - loaded))
        """)
        self.assertEmpty(result.stdout.split())

    def test_a_fast_producer_is_slowed(self):
        run = self.open_writer(flush_secs=1e9).run()
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for step in range(200):
            run.text("loss", "x" * 2**19, step)
        self.assertLess(tracemalloc.get_traced_memory()[1], 30 << 20)

    def test_no_thread_outlives_close_or_idleness(self):
        def ours():
            return sys._current_frames().keys() - before

        gc.collect()
        before = set(sys._current_frames())
        with ss.Writer(self.logdir, flush_secs=0.2) as writer:
            writer.run().scalar("loss", 1, 0)
            self.assertLen(ours(), 1)
            support.wait_until(lambda: not ours())
            writer.run().scalar("loss", 1, 1)
        support.wait_until(lambda: not ours(), seconds=0.1)
        self.assertEqual(support.steps(self.logdir), [0, 1])

    @support.slow
    def test_ten_thousand_runs(self):
        self.run_python("""
            import resource, tracemalloc

            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
            writer = ss.Writer(logdir)
            tracemalloc.start()
            for step in range(2):
                for number in range(10_000):
                    writer.run(f"trial{number}").scalars({f"metric{i}": 1 for i in range(20)}, step)
                assert len(sys._current_frames()) <= 2
                writer.flush()
                if step == 0:
                    assert tracemalloc.get_traced_memory()[0] < 10_000 * 10_000
                    tracemalloc.stop()

            touched = []
            watched = ("open", "os.listdir")
            sys.addaudithook(lambda event, args: event in watched and touched.append(args))
            writer.run("trial0").scalar("loss", 1, 2)
            writer.flush()
            assert len(touched) <= 2, "Idle runs cost nothing at a flush."
        """)
        self.assertLen(list(self.logdir.glob("*/*")), 10_000)
        self.assertEqual(support.steps(self.logdir / "trial9999", "metric19"), [0, 1])


if __name__ == "__main__":
    absltest.main()
