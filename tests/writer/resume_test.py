import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorboard.backend.event_processing import plugin_event_accumulator

import scoped_summary as ss
from tests import tf_support
from tests.tf_support import v1


class ResumeTest(tf_support.TestCase):
    def shown(self, folder=""):
        loader = plugin_event_accumulator.EventAccumulator(str(self.logdir / folder)).Reload()
        points = [(e.step, tf.make_ndarray(e.tensor_proto).item()) for e in loader.Tensors("loss")]
        series = ss.read(self.logdir).scalars(folder, "loss")
        self.assertEqual(list(zip(series.steps, series.values, strict=True)), points)
        return points

    def log(self, run, steps, value):
        for step in steps:
            run.scalar("loss", value, step)

    @parameterized.parameters("resume", "add_session_log")
    def test_in_a_run_that_another_tool_began(self, method):
        with tf.Graph().as_default(), v1.summary.FileWriter(str(self.logdir)) as writer:
            for step in range(10):
                writer.add_summary(v1.Summary(value=[{"tag": "loss", "simple_value": 1}]), step)
        with ss.Writer(self.logdir).run() as run:
            if method == "resume":
                run.resume(5)
            else:
                run.add_session_log(v1.SessionLog(status=v1.SessionLog.START), 5)
            self.log(run, [5, 6], 2)
        self.assertEqual(self.shown(), [*((step, 1) for step in range(5)), (5, 2), (6, 2)])

    def test_covers_splits_taken_before_and_after_once(self):
        with ss.Writer(self.logdir).run() as run:
            run.hparams({"width": 8})
            for name in ("before", "after", "untaken"):
                self.log(run.split(name), range(3), 1)
        with ss.Writer(self.logdir).run() as run:
            run.split("before")
            run.resume(0)
            for step in range(2):
                run.split("after").scalar("loss", 2, step)
            run.split("before").scalar("loss", 2, 0)
        self.assertEqual(self.shown("before"), [(0, 2)])
        self.assertEqual(self.shown("after"), [(0, 2), (1, 2)])
        self.assertLen(self.shown("untaken"), 3)
        self.assertEqual(ss.read(self.logdir).hparams("."), {"width": 8})

    def test_a_late_split_gets_the_earliest_resume_that_it_needs(self):
        with ss.Writer(self.logdir).run() as run:
            self.log(run.split("a").split("b"), range(9), 1)
        with ss.Writer(self.logdir).run() as run:
            for step in (6, 2, 4):
                run.resume(step)
            run.split("a").split("b")
            run.split("new")
        self.assertEqual(self.shown("a/b"), [(0, 1), (1, 1)])
        self.assertFalse((self.logdir / "new").exists())

    def test_a_start_without_a_step_hides_nothing(self):
        with ss.Writer(self.logdir).run() as run:
            self.log(run, [0, 1], 1)
            with self.assertWarnsOnce("START that has no step"):
                run.add_session_log(v1.SessionLog(status=v1.SessionLog.START))
        self.assertLen(ss.read(self.logdir).scalars(".", "loss"), 2)

    def test_reopening_hides_nothing(self):
        for step in range(12):
            with ss.Writer(self.logdir).run() as run:
                run.scalar("loss", 1, step)
        self.assertEqual(self.shown(), [(step, 1) for step in range(12)])


if __name__ == "__main__":
    absltest.main()
