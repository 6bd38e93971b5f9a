"""Forks, copies and exits, while the storage fails or does not answer."""

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support

# An audit hook holds this process's file calls, as a hung mount would. The limits are shortened.
STALL = """
    import multiprocessing, pickle, threading
    from scoped_summary.writer import outbox

    outbox._QUIET_SECS, outbox._BRIEF_SECS, outbox._EXIT_SECS, outbox._FLUSH_SECS = 0.2, 0.5, 1, 2
    answering, parent = threading.Event(), os.getpid()
    answering.set()

    def stall_at(call):
        def hook(event, arguments):
            if event == call and os.getpid() == parent and logdir in str(arguments[0]):
                answering.wait()

        answering.clear()
        sys.addaudithook(hook)

    def log(run, steps):
        for step in steps:
            run.scalar("loss", 1, step)

    def in_child(*arguments):
        child = multiprocessing.get_context("fork").Process(target=log, args=arguments)
        child.start()
        child.join()

    writer = ss.Writer(logdir, flush_secs=1e9)
    run = writer.run("good")
"""


class HandoverTest(support.TestCase):
    def assertWhole(self, count):
        self.assertEqual(support.steps(self.logdir / "good"), list(range(count)))
        self.assertLen(ss.read(self.logdir, runs="good").scalars("good", "loss"), count)

    def run_stalled(self, code, status=0):
        return self.run_python(STALL + code.replace("\n        ", "\n"), status).stderr

    def test_a_failing_neighbour_spoils_no_fork(self):
        self.run_stalled("""
            open(f"{logdir}/other", "w").close()
            log(writer.run("other"), [0])
            try:
                writer.flush()
            except OSError:
                log(run, range(5))
                in_child(run, range(5, 100))
        """)
        self.assertWhole(100)

    @parameterized.product(call=["os.listdir", "open"], has_file=[False, True])
    def test_what_a_stall_held_back_goes_before_the_childs_steps(self, call, has_file):
        told = self.run_stalled(f"""
            log(run, [0])
            if {has_file}:
                run.flush()
            stall_at({call!r})
            log(run, range(1, 5))
            in_child(run, range(5, 50))
            log(run, range(50, 55))
            in_child(run, range(55, 99))
            log(run, [99])
            answering.set()
            writer.close()
        """)
        self.assertEqual(told.count("does not answer"), 1)
        self.assertWhole(100)

    def test_what_a_failure_held_back_goes_before_a_copys_steps(self):
        self.run_stalled("""
            open(f"{logdir}/good", "w").close()
            log(run, range(5))
            pickled = pickle.dumps(run)
            os.remove(f"{logdir}/good")
            with pickle.loads(pickled) as copy:
                log(copy, range(5, 9))
        """)
        self.assertWhole(9)

    def test_a_flush_waits_for_a_write_under_way_only_if_it_is_its_own(self):
        told = self.run_stalled("""
            outbox._FLUSH_SECS = 0.3
            log(other := writer.run("other"), [0])
            other.flush()
            stall_at("open")
            log(run, [0])
            for each in (run, run, other):
                try:
                    each.flush()
                except TimeoutError:
                    print(each, "gave up", file=sys.stderr)
            answering.set()
        """)
        self.assertEqual((told.count("good'> gave up"), told.count("other'> gave up")), (2, 0))
        self.assertWhole(1)

    def test_no_wait_is_silent_or_endless(self):
        told = self.run_stalled("""
            stall_at("open")
            for step in range(300):
                try:
                    run.text("note", "x" * 2**20, step)
                except TimeoutError as error:
                    assert step > 240 and "256 MiB" in str(error), step
            try:
                writer.flush()
            except TimeoutError as error:
                print("flush:", error, file=sys.stderr)
        """)
        self.assertRegex(
            told, f"(?s)Waiting for up to.*{self.logdir}.*flush:.*end with the process"
        )

    @parameterized.product(
        during=["os.fork()", "del writer, run"], signal=[("SIGINT", -2), ("SIGTERM", 3)]
    )
    def test_an_interrupt_always_stops_the_program(self, during, signal):
        told = self.run_stalled(
            f"""
            outbox._BRIEF_SECS = 3
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
            stall_at("open")
            log(run, [0])
            threading.Timer(0.5, os.kill, (parent, signal.{signal[0]})).start()
            {during}
            print("training goes on".upper(), file=sys.stderr)
            """.rstrip(),
            status=signal[1],
        )
        self.assertNotRegex(told, "TRAINING GOES ON|Exception ignored")


if __name__ == "__main__":
    absltest.main()
