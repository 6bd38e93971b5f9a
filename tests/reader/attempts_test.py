"""Runs that were started again, and points that share a step."""

import shutil

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support


class AttemptsTest(support.TestCase):
    def start(self, steps, value, valid=(), train=None, hparams=None, status=None):
        """Logs as one process would, from its start to its end."""
        with ss.Writer(self.logdir) as writer:
            run = writer.run("a")
            if hparams:
                run.hparams(hparams)
            for step in steps:
                (run.split(train) if train else run).scalar("loss", value, step)
                if step in valid:
                    run.split("valid").scalar("accuracy", value, step)
            if status:
                run.finish(status)

    def curve(self, run="a", tag="loss", **options):
        series = ss.read(self.logdir, **options).scalars(run, tag)
        return list(zip(series.steps.tolist(), series.values.tolist(), strict=True))

    @parameterized.product(train=[None, "train"], tags=[None, "accuracy"])
    def test_an_old_score_never_stands_beside_a_new_attempt(self, train, tags):
        self.start(range(10), 1, valid=[4, 9], train=train, hparams={"lr": 1}, status="done")
        self.start(range(3), 2, train=train, hparams={"lr": 2})
        logs = ss.read(self.logdir, tags=tags)
        self.assertEmpty(logs.tags("a/valid"))
        self.assertIsNone(logs.status("a"))
        self.assertEqual(logs.hidden("a/valid", "accuracy"), 2)
        self.assertRaisesRegex(
            KeyError, "earlier attempt.*raw", logs.scalars, "a/valid", "accuracy"
        )
        self.assertEqual(self.curve("a/valid", "accuracy", raw=True), [(4, 1), (9, 1)])

    @parameterized.parameters(True, False)
    def test_a_start_that_is_stopped_after_one_point(self, resumes):
        self.start(range(10), 1, valid=[9], hparams={"lr": 1})
        with ss.Writer(self.logdir).run("a") as run:
            run.hparams({"lr": 2})
            if resumes:
                run.resume(0)
            run.scalar("loss", 2, 0)
        logs = ss.read(self.logdir)
        self.assertEqual((self.curve(), logs.tags("a/valid")), ([(0, 2)], {}))

    def test_another_interval_joins_no_curves(self):
        self.start(range(10, 101, 10), 1, hparams={"lr": 1})
        self.start([50, 100], 2)
        self.assertEqual(self.curve(), [(50, 2), (100, 2)])
        self.assertEqual(ss.read(self.logdir).hparams("a", inherit=True), {"lr": 1})

    def test_going_back_part_of_the_way_is_a_resume(self):
        self.start(range(6), 1, valid=[1])
        self.start(range(3, 5), 2)
        self.assertEqual(self.curve(), [(0, 1), (1, 1), (2, 1), (3, 2), (4, 2)])
        self.assertEqual(self.curve("a/valid", "accuracy"), [(1, 1)])

    def test_a_resume_may_restart_one_counter(self):
        for steps in (range(50), range(50, 60)):
            with ss.Writer(self.logdir).run("a") as run:
                for count, step in enumerate(steps):
                    run.scalar("loss", 1, step)
                    run.scalar("since_start", 1, count)
        self.assertLen(self.curve(), 60)

    def test_a_start_that_only_evaluates_or_adds_tags_is_no_attempt(self):
        self.start(range(5), 1, valid=[2, 4])
        with ss.Writer(self.logdir).run("a") as run:
            run.series("extra", [1, 2], [0, 1])
            run.split("valid").series("accuracy", [3, 3], [0, 1])
        self.assertLen(self.curve(), 5)

    def test_a_validation_before_training_belongs_to_the_new_attempt(self):
        self.start(range(5), 1, valid=[0, 4])
        with ss.Writer(self.logdir).run("a") as run:
            run.split("valid").scalar("accuracy", 2, 0)
            run.flush()
            run.series("loss", [2, 2], [0, 1])
        self.assertEqual(self.curve("a/valid", "accuracy"), [(0, 2)])

    def test_a_restart_leaves_other_runs_alone(self):
        with ss.Writer(self.logdir) as writer:
            for name in ("a/seed=1", "train_big"):
                writer.run(name).scalar("loss", 1, 0)
        for _ in range(2):
            self.start(range(3), 1)
            with ss.Writer(self.logdir).run("train_small") as run:
                run.series("loss", [1, 2], [0, 1])
        self.assertEqual(self.curve("a/seed=1") + self.curve("train_big"), [(0, 1)] * 2)

    def test_a_finished_run_starts_a_new_attempt_in_the_same_writer(self):
        run = self.open_writer().run("a")
        run.series("loss", [1, 1, 1], [0, 1, 2])
        run.split("valid").scalar("accuracy", 1, 2)
        run.finish()
        run.reopen()
        run.series("loss", [2, 2], [0, 1])
        run.flush()
        self.assertEmpty(ss.read(self.logdir).tags("a/valid"))

    def test_ranks_that_share_a_folder_keep_what_only_one_logs(self):
        first, second = (self.open_writer(flush_secs=1e9).run("a") for _ in range(2))
        for step in range(3):
            first.scalars({"loss": 1, "accuracy": 1}, step)
            second.scalar("loss", 2, step)
        first.flush()
        second.flush()
        self.assertEqual(self.curve(), [(0, 2), (1, 2), (2, 2)])
        self.assertLen(self.curve(tag="accuracy"), 3)

    def test_a_copied_file_is_no_attempt(self):
        self.start(range(5), 1, valid=[0])
        (path,) = support.event_files(self.logdir / "a")
        shutil.copy(path, f"{path}.bak")
        self.assertLen(self.curve(), 5)
        self.assertEqual(self.curve("a/valid", "accuracy"), [(0, 1)])

    @parameterized.parameters(None, "accuracy")
    def test_refresh_follows_a_restart_in_the_splits(self, tags):
        self.start(range(5), 1, valid=[4])
        logs = ss.read(self.logdir, tags=tags)
        self.assertLen(logs.scalars("a/valid", "accuracy"), 1)
        self.start(range(2), 2)
        logs.refresh()
        self.assertEmpty(logs.tags("a/valid"))


class SharedStepsTest(support.TestCase):
    def test_episodes_that_end_together_are_all_kept(self):
        returns = [200, 200, 7, 200]
        with ss.Writer(self.logdir).run() as run:
            for step in range(10):
                for value in returns:
                    run.scalar("return", value, step)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars(".", "return").values.tolist(), returns * 10)
        self.assertEqual(logs.hidden(".", "return"), 0)
        self.assertLen(ss.read(self.logdir, merge=True).scalars(".", "return"), 10)

    def test_a_loop_that_gives_no_step(self):
        with ss.torch.SummaryWriter(self.logdir) as writer:
            for value in range(100):
                writer.add_scalar("loss", value)
        self.assertEqual(ss.read(self.logdir).scalars(".", "loss").values.tolist(), [*range(100)])

    def test_an_event_that_was_stored_twice_counts_once(self):
        with ss.Writer(self.logdir).run() as run:
            run.scalar("loss", 1, 0)
        (path,) = support.event_files(self.logdir)
        path.write_bytes(path.read_bytes() * 2)
        self.assertLen(ss.read(self.logdir).scalars(".", "loss"), 1)


if __name__ == "__main__":
    absltest.main()
