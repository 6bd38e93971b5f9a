"""Points reach a disk without a flush."""

import signal

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support


class PromptnessTest(support.TestCase):
    def test_a_kill_after_a_pause_well_under_a_second_loses_nothing(self):
        self.run_python(
            """
            run = ss.Writer(logdir).run()
            for step in range(100):
                run.scalar("loss", 1, step)
            time.sleep(0.6)
            os.kill(os.getpid(), signal.SIGTERM)
            """,
            status=-signal.SIGTERM,
        )
        self.assertLen(support.points(self.logdir), 100)

    @parameterized.parameters("fork", "spawn")
    def test_leaving_a_pool_loses_nothing(self, method):
        self.run_python(f"""
            import multiprocessing

            def trial(run):
                trial.kept = run
                for step in range(100):
                    run.scalar("loss", 1, step)
                return signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

            if __name__ == "__main__":
                writer = ss.Writer(logdir, flush_secs=1e9)
                with multiprocessing.get_context({method!r}).Pool(2) as pool:
                    assert all(pool.map(trial, [writer.run(str(number)) for number in range(6)]))
        """)
        self.assertEqual([len(c) for c in ss.read(self.logdir).curves("loss").values()], [100] * 6)

    def test_a_name_has_one_tag_in_all_runs(self):
        with ss.Writer(self.logdir) as writer, self.assertWarnsOnce("'acc<5' is recorded as"):
            writer.run("a").scalars({"acc>5": 1, "acc<5": 2}, 0)
            writer.run("b").scalars({"acc<5": 2, "acc>5": 1}, 0)
            writer.run("c").scalar("/acc>5", 1, 0)
        for run in "abc":
            self.assertEqual(support.points(self.logdir / run, "acc_5"), [(0, 1)])
        self.assertEqual(support.points(self.logdir / "b", "acc_5_1"), [(0, 2)])

    def test_summary_objects_agree_on_a_tag_too(self):
        with ss.Writer(self.logdir) as writer:
            for scope, order in (("a", 1), ("b", -1)):
                summary = ss.ArraySummary(scope)
                with self.assertWarnsOnce("is recorded as"):
                    for name, value in [("acc>5", 1.0), ("acc<5", 2.0)][::order]:
                        summary.scalar(name, value)
                writer.write(summary.collect(), 0)
        for run in "ab":
            self.assertEqual(support.points(self.logdir / run, "acc_5"), [(0, 1)])
            self.assertEqual(support.points(self.logdir / run, "acc_5_1"), [(0, 2)])


if __name__ == "__main__":
    absltest.main()
