import enum
import time

import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorboard.backend.event_processing import plugin_event_accumulator

import scoped_summary as ss
from tests import support, tf_support
from tests.tf_support import v1


class HookTest(tf_support.TestCase):
    def build(self):
        self.enter_context(tf.Graph().as_default())
        self.step = v1.train.get_or_create_global_step()
        self.fed = v1.placeholder(tf.float32, [], name="fed")
        with tf.control_dependencies([self.fed]):
            self.train_op = self.step.assign_add(1)
        self.summaries = [ss.ScopedSummary(scope, namespace="round") for scope in "ab"]
        for factor, summary in enumerate(self.summaries, start=1):
            summary.scalar("loss", factor * self.fed)

    def session(self, *hooks, **options):
        return v1.train.MonitoredTrainingSession(hooks=hooks, **options)

    def test_writes_every_scope_at_the_interval(self):
        self.build()
        with self.session(ss.SummaryHook(self.logdir, self.summaries, every_steps=4)) as session:
            for number in range(1, 11):
                session.run(self.train_op, {self.fed: number})
        self.assertEqual(support.points(self.logdir / "round/a"), [(1, 1), (5, 5), (9, 9)])
        self.assertEqual(support.points(self.logdir / "round/b"), [(1, 2), (5, 10), (9, 18)])

    @parameterized.parameters((1, [1, 2, 3, 4, 5]), (2, [1, 3, 5]))
    def test_other_runs_need_no_feed_and_add_no_point(self, every_steps, expected):
        self.build()
        hook = ss.SummaryHook(
            self.open_writer(), self.summaries, every_steps=every_steps, split="s"
        )
        with self.session(hook) as session:
            for _ in range(5):
                session.run(self.step)
                session.run(self.train_op, {self.fed: 1})
                session.run(self.fed, {"fed:0": 99})
        self.assertEqual(
            support.points(self.logdir / "round/a/s"), [(step, 1) for step in expected]
        )

    def test_validation_is_not_taken_for_training(self):
        self.build()
        with self.session(ss.SummaryHook(self.logdir, self.summaries, every_secs=1e-9)) as session:
            for _ in range(2):
                session.run(self.fed, {self.fed: 99})
                session.run(self.train_op, {self.fed: 1})
        self.assertEqual(support.points(self.logdir / "round/a"), [(1, 1), (2, 1)])

    def test_an_evaluation_gives_the_mean_of_its_batches(self):
        self.build()
        summary, size = self.summaries[0], v1.placeholder(tf.float32, [])
        summary.scalar("weighted", self.fed, weight=size)
        summary.scalar("total", self.fed, reduce="sum")
        summary.tensor("first", size)
        with self.session(ss.SummaryHook(self.logdir, self.summaries)) as session:
            for number, count in ((0, 5), (10, 1), (10, 1), (10, 1)):
                session.run(self.fed, {self.fed: number, size: count})
        for tag, expected in (("loss", 7.5), ("weighted", 30 / 8), ("total", 30)):
            self.assertEqual(support.points(self.logdir / "round/a", tag), [(0, expected)])
        self.assertEqual([p.value for p in ss.read(self.logdir).tensors("round/a", "first")], [5])

    def test_a_summary_that_lacks_its_feed_holds_up_no_other(self):
        self.build()
        summary, labels = self.summaries[0], v1.placeholder(tf.float32, [], name="labels")
        rare = v1.placeholder(tf.float32, [])
        summary.scalar("accuracy", labels * self.fed)
        summary.scalar("rare", rare)
        hook = ss.SummaryHook(self.logdir, self.summaries, every_steps=2)
        with self.assertWarnsOnce("for 'accuracy'.*'labels'"), self.session(hook) as session:
            for step in range(1, 5):
                session.run(self.train_op, {self.fed: 1} | ({rare: 7} if step == 2 else {}))
        self.assertEqual(support.steps(self.logdir / "round/a"), [1, 3])
        self.assertEqual(support.points(self.logdir / "round/a", "rare"), [(2, 7)])

    def test_two_hooks_have_own_intervals_and_hide_nothing_after_a_restore(self):
        for _ in range(2):
            self.build()
            self.summaries[0].histogram("weights", [1.0])
            hooks = [
                ss.SummaryHook(self.logdir, self.summaries, only="loss"),
                ss.SummaryHook(self.logdir, self.summaries, only="weights", every_steps=2),
            ]
            options = {"checkpoint_dir": str(self.top / "model"), "save_summaries_steps": None}
            with self.session(*hooks, **options) as session:
                for _ in range(3):
                    session.run(self.train_op, {self.fed: 1})
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars("round/a", "loss").steps.tolist(), [1, 2, 3, 4, 5, 6])
        self.assertEqual([p.step for p in logs.histograms("round/a", "weights")], [1, 3, 4, 6])

    def test_an_interval_does_not_starve_a_condition(self):
        self.build()
        with self.summaries[0].record_if(tf.equal(self.fed % 10, 0)):
            self.summaries[0].scalar("rare", 1)
        with self.session(ss.SummaryHook(self.logdir, self.summaries, every_steps=5)) as session:
            for number in range(1, 22):
                session.run(self.train_op, {self.fed: number})
        self.assertEqual(support.steps(self.logdir / "round/a", "rare"), [10, 20])

    def test_fetches_with_keys_that_cannot_be_sorted(self):
        self.build()
        keys = enum.Enum("Keys", "TRAIN LOSS")
        with self.session(ss.SummaryHook(self.logdir, self.summaries)) as session:
            session.run({keys.TRAIN: self.train_op, keys.LOSS: self.fed}, {self.fed: 3})
        self.assertEqual(support.points(self.logdir / "round/a"), [(1, 3)])

    def test_other_runs_take_no_batch(self):
        self.build()
        iterator = v1.data.make_initializable_iterator(tf.data.Dataset.range(3))
        summary, batch = ss.ScopedSummary(), iterator.get_next()
        summary.scalar("loss", batch)
        with self.session(ss.SummaryHook(self.logdir, summary)) as session:
            session.run(iterator.initializer)
            for _ in range(3):
                session.run(self.step)
                session.run([batch, self.train_op], {self.fed: 0})
        self.assertEqual(support.points(self.logdir), [(1, 0), (2, 1), (3, 2)])

    def test_a_mirrored_global_step(self):
        with tf.Graph().as_default(), tf_support.mirrored().scope():
            step, summary = v1.train.get_or_create_global_step(), ss.ScopedSummary()
            summary.scalar("loss", 1)
            train_op = step.assign_add(1)
            config = v1.ConfigProto(device_count={"CPU": 2})
            with self.session(ss.SummaryHook(self.logdir, summary), config=config) as session:
                for _ in range(2):
                    session.run(train_op)
        self.assertEqual(support.steps(self.logdir), [1, 2])

    def test_runs_of_several_steps(self):
        self.build()
        leap = self.step.assign_add(10)
        with self.session(ss.SummaryHook(self.logdir, self.summaries, every_steps=20)) as session:
            for _ in range(6):
                session.run(leap, {self.fed: 1})
        self.assertEqual(support.steps(self.logdir / "round/a"), [10, 30, 50])

    def test_summaries_of_another_graph_are_not_silent(self):
        self.build()
        hook = ss.SummaryHook(self.logdir, self.summaries)
        self.build()
        with self.assertWarnsOnce("nothing to write"), self.session(hook) as session:
            session.run(self.train_op, {self.fed: 1})

    def test_feeds_from_another_hook(self):
        self.build()
        feeder = v1.train.FeedFnHook(lambda: {self.fed: 3})
        with self.session(ss.SummaryHook(self.logdir, self.summaries[0]), feeder) as session:
            session.run(self.train_op)
        self.assertEqual(support.points(self.logdir / "round/a"), [(1, 3)])

    def test_never_fed_is_not_silent(self):
        self.build()
        hook = ss.SummaryHook(self.logdir, self.summaries)
        with self.assertWarnsOnce("no run fed or read 'fed'"), self.session(hook) as session:
            session.run(self.step)

    def test_every_secs(self):
        self.build()
        with self.session(ss.SummaryHook(self.logdir, self.summaries, every_secs=1.5)) as session:
            for pause in (0, 0, 1.6, 0):
                time.sleep(pause)
                session.run(self.train_op, {self.fed: 1})
        self.assertEqual(support.steps(self.logdir / "round/a"), [1, 3])

    def test_a_restore_supersedes_what_followed_the_checkpoint(self):
        self.build()
        saver, checkpoint = v1.train.Saver(), str(self.top / "model")
        with self.session(ss.SummaryHook(self.logdir, self.summaries)) as session:
            for number in range(1, 10):
                session.run(self.train_op, {self.fed: 1})
                if number == 4:
                    session.run_step_fn(
                        lambda step_context: saver.save(step_context.session, checkpoint)
                    )

        def restore_and_run(fetch):
            creator = v1.train.ChiefSessionCreator(checkpoint_filename_with_path=checkpoint)
            hook = ss.SummaryHook(self.logdir, self.summaries)
            with v1.train.MonitoredSession(creator, [hook]) as session:
                session.run(fetch(), {self.fed: 2})

        self.build()
        restore_and_run(lambda: self.train_op)
        loader = plugin_event_accumulator.EventAccumulator(str(self.logdir / "round/a")).Reload()
        self.assertEqual([event.step for event in loader.Tensors("loss")], [1, 2, 3, 4, 5])

        def markers():
            return sum(
                event.HasField("session_log") for event in support.events(self.logdir / "round/a")
            )

        self.build()
        before = markers()
        restore_and_run(lambda: self.fed)
        self.assertEqual(markers(), before, "An evaluation supersedes nothing.")

    def test_takes_no_run(self):
        run = self.open_writer().run()
        self.assertRaisesRegex(TypeError, "Writer or a logdir", ss.SummaryHook, run, [])

    def test_needs_a_global_step(self):
        with tf.Graph().as_default(), self.assertRaisesRegex(ValueError, "global step"):
            self.session(ss.SummaryHook(self.logdir, ss.ScopedSummary()))

    @absltest.skipUnless(tf.__version__.startswith("2.15."), "Estimator ended with 2.15")
    def test_estimator(self):
        def model_fn(features, mode, params):
            loss = tf.reduce_mean(features) * v1.get_variable("w", initializer=1.0)
            params["summary"].scalar("loss", loss)
            train_op = v1.train.get_global_step().assign_add(1)
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

        summary = ss.ScopedSummary("net")
        estimator = tf.estimator.Estimator(
            model_fn, str(self.top / "model"), params={"summary": summary}
        )
        training = ss.SummaryHook(self.logdir, summary, every_steps=2)
        evaluation = ss.SummaryHook(self.logdir, summary, split="valid")
        for _ in range(2):
            estimator.train(lambda: tf.constant([2.0]), [training], steps=4)
            estimator.evaluate(lambda: tf.constant([3.0]), 3, [evaluation])
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars("net", "loss").steps.tolist(), [1, 3, 5, 7])
        self.assertEqual(logs.scalars("net/valid", "loss").steps.tolist(), [4, 8])

        losses = tf.data.Dataset.from_tensor_slices
        estimator.evaluate(lambda: losses([0.0, 10.0, 10.0, 10.0]), hooks=[evaluation])
        self.assertEqual(ss.read(self.logdir).scalars("net/valid", "loss").values[-1], 7.5)


if __name__ == "__main__":
    absltest.main()
