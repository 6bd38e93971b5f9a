import pickle

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support

POOLS = {
    "spawn": """
    import concurrent.futures, multiprocessing

    def each(function, items):
        context = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            return list(pool.map(function, items))
""",
    "joblib": """
    import joblib

    def each(function, items):
        return joblib.Parallel(2)(map(joblib.delayed(function), items))
""",
}


class PicklingTest(support.TestCase):
    def test_a_copy_has_the_settings_and_no_pending_data(self):
        with ss.Writer(self.logdir, sanitize=False, flush_secs=1e9) as writer:
            writer.run("a").scalar("top 1", 1, 0)
            twin, run = pickle.loads(pickle.dumps([writer, writer.run("a")]))
            self.assertIs(twin.run("a"), run)
            run.scalar("top 1", 2, 1)
            twin.close()
        self.assertEqual(support.points(self.logdir / "a", "top 1"), [(0, 1), (1, 2)])
        self.assertLen(support.event_files(self.logdir / "a"), 2)
        self.assertTrue(pickle.loads(pickle.dumps(ss.Writer(self.top, skip=True).run())).skip)

    @parameterized.parameters("fork", "spawn")
    def test_a_parent_hides_nothing_that_its_workers_log(self, method):
        self.run_python(f"""
            import multiprocessing

            def trial(run, steps):
                for step in steps:
                    run.scalar("loss", 2, step)
                    run.split("valid").scalar("loss", 2, step)

            if __name__ == "__main__":
                with ss.Writer(logdir) as writer:
                    writer.run().split("valid").scalar("loss", 1, 0)
                    writer.run().split("valid").scalar("loss", 1, 1)
                with ss.Writer(logdir, flush_secs=1e9).run() as run:
                    run.resume(1)
                    run.scalar("loss", 1, 1)
                    for steps in ([2, 3], [4]):
                        context = multiprocessing.get_context({method!r})
                        (child := context.Process(target=trial, args=(run, steps))).start()
                        child.join()
                    run.split("valid").scalar("loss", 1, 5)
        """)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars(".", "loss").steps.tolist(), [1, 2, 3, 4])
        self.assertEqual(logs.scalars("valid", "loss").steps.tolist(), [0, 1, 2, 3, 4, 5])

    @parameterized.parameters(*POOLS)
    def test_tasks_that_never_close_lose_and_leak_nothing(self, pool):
        self.run_python(
            POOLS[pool]
            + """
    def task(run):
        run.scalar("loss", 1, 0)
        return len(sys._current_frames()), len(os.listdir("/dev/fd"))

    if __name__ == "__main__":
        writer = ss.Writer(logdir, flush_secs=1e9)
        threads, files = zip(*each(task, [writer.run(str(number)) for number in range(150)]))
        assert max(threads) < 6 and max(files) - min(files) < 5, (threads, files)
"""
        )
        self.assertEqual(
            [support.steps(self.logdir / str(number)) for number in range(150)], [[0]] * 150
        )


if __name__ == "__main__":
    absltest.main()
