"""`SummaryHook` in the loops that people write: validation, several train ops, and checkpoints."""

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorboard.backend.event_processing import event_accumulator

import scoped_summary as ss
from tests import support, tf_support
from tests.tf_support import v1

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(120, 2)).astype(np.float32)
LABELS = (FEATURES[:, 0] + RANDOM.normal(size=120) > 0).astype(np.float32)


def area_under_roc(labels, scores):
    metrics = support.require("sklearn.metrics")
    return metrics.roc_auc_score(labels, scores)


def classifier(features, labels, summary, declares="value", is_training=None):
    """Returns the train op, the scores, the loss and the metric's update."""
    if is_training is not None:
        average = v1.get_variable("average", initializer=tf.zeros([2]), trainable=False)
        scale = v1.get_variable("scale", initializer=tf.ones([2]))

        def in_training(batch=features):
            mean = tf.reduce_mean(batch, 0)
            with tf.control_dependencies([average.assign_sub(0.1 * (average - mean))]):
                return scale * (batch - mean)

        features = tf.cond(is_training, in_training, lambda x=features: scale * (x - average))
    weights = v1.get_variable("weights", initializer=[0.1, -0.2])
    logits = tf.tensordot(features, weights, 1)
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))
    scores = tf.sigmoid(logits)
    value, update = v1.metrics.auc(labels, scores, num_thresholds=20_000)
    summary.scalar("loss", loss)
    summary.scalar("auc", value if declares == "value" else update)
    step = v1.train.get_or_create_global_step()
    return v1.train.GradientDescentOptimizer(0.5).minimize(loss, step), scores, loss, update


class TestCase(tf_support.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(tf.Graph().as_default())
        self.step = v1.train.get_or_create_global_step()
        self.summary = ss.ScopedSummary("net")

    def session(self, *splits, **options):
        hooks = [ss.SummaryHook(self.logdir, self.summary, split=split) for split in splits]
        return v1.train.MonitoredTrainingSession(hooks=hooks, **options)

    def shown(self, run, tag="loss"):
        """Returns a curve as TensorBoard's own loader has it."""
        loader = event_accumulator.EventAccumulator(str(self.logdir / run)).Reload()
        if tag not in loader.Tags()["scalars"]:
            return {}
        return {point.step: point.value for point in loader.Scalars(tag)}


class ValidationTest(TestCase):
    @parameterized.product(declares=["value", "update"], is_v2=[True, False])
    def test_a_classifier_with_batch_norm(self, declares, is_v2):
        if not is_v2:
            v1.disable_control_flow_v2()
            v1.get_variable_scope().set_use_resource(False)
            self.addCleanup(v1.enable_control_flow_v2)
        x, y = v1.placeholder(tf.float32, [None, 2]), v1.placeholder(tf.float32, [None])
        is_training = v1.placeholder(tf.bool, [])
        train, scores, loss, update = classifier(x, y, self.summary, declares, is_training)
        reset, trained, losses, areas = v1.local_variables_initializer(), {}, {}, {}
        with self.session(None, "valid") as session:
            for step in range(1, 5):
                feed = {x: FEATURES[:60], y: LABELS[:60], is_training: True}
                trained[step] = session.run([train, loss], feed)[1]
                session.run(loss, feed | {is_training: False})
                session.run(self.step)
                if step % 2 == 0:
                    session.run(reset)
                    batches = [
                        session.run(
                            [scores, loss, update],
                            {
                                x: FEATURES[at : at + 20],
                                y: LABELS[at : at + 20],
                                is_training: False,
                            },
                        )
                        for at in (60, 80, 100)
                    ]
                    losses[step] = np.mean([batch[1] for batch in batches])
                    areas[step] = area_under_roc(LABELS[60:], np.hstack([b[0] for b in batches]))
        for shown, expected in (
            (self.shown("net"), trained),
            (self.shown("net/valid"), losses),
            (self.shown("net/valid", "auc"), areas),
        ):
            self.assertEqual(list(shown), list(expected))
            np.testing.assert_allclose([*shown.values()], [*expected.values()], atol=1e-3)
        self.assertEmpty(self.shown("net", "auc"))

    def test_a_batch_that_is_then_trained_on_is_no_validation(self):
        fed = v1.placeholder(tf.float32, [None])
        self.summary.scalar("loss", loss := tf.reduce_mean(fed))
        with tf.control_dependencies([loss]):
            train = self.step.assign_add(1)
        with self.session("valid") as session:
            session.run(loss, {fed: [5, 5]})
            session.run(loss, {fed: [1, 1]})
            session.run(train, {fed: [1, 1]})
        self.assertEqual(self.shown("net/valid"), {0: 5})

    def test_one_iterator_for_both_splits(self):
        iterator = v1.data.Iterator.from_structure(tf.int64, [])
        training, validation = (
            iterator.make_initializer(tf.data.Dataset.range(start, start + 3)) for start in (0, 10)
        )
        self.summary.scalar("loss", batch := iterator.get_next())
        with tf.control_dependencies([batch]):
            train = self.step.assign_add(1)
        with self.session(None, "valid") as session:
            for fetch in (training, train, train, batch, validation, batch, batch, batch):
                session.run(fetch)
        self.assertEqual((self.shown("net"), self.shown("net/valid")), ({1: 0, 2: 1}, {2: 11}))

    def mean_of(self, batch):
        """Declares a batch's mean, and returns it with a train op that takes the batch."""
        self.summary.scalar("loss", loss := tf.reduce_mean(tf.cast(batch, tf.float32)))
        with tf.control_dependencies([loss]):
            return loss, self.step.assign_add(1)

    def test_evaluating_the_training_set_through_its_initializer(self):
        iterator = v1.data.Iterator.from_structure(tf.int64, [])
        training, validation = (
            iterator.make_initializer(tf.data.Dataset.range(n, 99)) for n in (0, 20)
        )
        loss, train = self.mean_of(iterator.get_next())
        with self.session("valid") as session:
            for fetch in (training, train, training, loss, validation, loss):
                session.run(fetch)
        self.assertEqual(self.shown("net/valid"), {1: 20})

    def test_evaluating_the_training_set_through_its_handle(self):
        handle, rate = v1.placeholder(tf.string, []), v1.placeholder(tf.float32, [])
        training = v1.data.make_one_shot_iterator(tf.data.Dataset.range(9))
        validation = v1.data.make_initializable_iterator(tf.data.Dataset.range(20, 99))
        loss, train = self.mean_of(v1.data.Iterator.from_string_handle(handle, tf.int64).get_next())
        handles = training.string_handle(), validation.string_handle()
        with self.session("valid") as session:
            for_training, for_validation = session.run(handles)
            session.run(train, {handle: for_training, rate: 0.5})
            session.run(validation.initializer)
            for chosen in (for_validation, for_training):
                session.run(loss, {handle: chosen, rate: 1})
        self.assertEqual(self.shown("net/valid"), {1: 20})

    def test_feeding_earlier_training_batches_or_the_next_one(self):
        loss, train = self.mean_of(fed := v1.placeholder(tf.float32, [None, 2]))
        first, second, third = np.split(FEATURES, 3)
        with self.session("valid") as session:
            runs = (train, first), (train, second), (loss, third), (loss, first), (loss, [[20, 20]])
            for fetch, batch in (*runs, (train, third)):
                session.run(fetch, {fed: batch})
        self.assertEqual(self.shown("net/valid"), {2: 20})

    def test_batches_that_are_nearly_all_zero_are_told_apart(self):
        loss, train = self.mean_of(fed := v1.placeholder(tf.float32, [None]))
        with self.session("valid") as session:
            for place, fetch in enumerate((train, loss) * 3):
                session.run(fetch, {fed: np.arange(100_000) == place + 1})
        self.assertEqual(list(self.shown("net/valid")), [1, 2, 3])

    def test_a_keras_metric(self):
        loss, train = self.mean_of(fed := v1.placeholder(tf.float32, [None]))
        metric = support.require("tf_keras").metrics.Mean()
        update, reset = metric.update_state(loss), v1.variables_initializer(metric.variables)
        self.summary.scalar("mean", metric.result())
        with self.session("valid") as session:
            for fetch, value in ((train, 1), (reset, 2), (update, 10), (update, 30)):
                session.run(fetch, {fed: [value]})
        self.assertEqual(self.shown("net/valid", "mean"), {1: 20})

    def test_training_takes_no_batch_of_the_validation(self):
        batch = v1.data.make_one_shot_iterator(tf.data.Dataset.range(1, 3)).get_next()
        self.summary.scalar("loss", batch)
        train = self.step.assign_add(1)
        with self.session(None, "valid") as session:
            for fetch in (train, train, batch, batch):
                session.run(fetch)
        self.assertEqual((self.shown("net"), self.shown("net/valid")), ({}, {2: 1.5}))

    def test_two_held_out_hooks_cannot_share_the_runs(self):
        self.summary.scalar("loss", v1.placeholder(tf.float32, []))
        with self.assertRaisesRegex(ValueError, "'valid' and 'test'.*session of its own"):
            self.session("valid", "test")

    def test_a_held_out_hook_that_sees_only_training_says_so(self):
        self.summary.scalar("loss", fed := v1.placeholder(tf.float32, []))
        train = self.step.assign_add(1)
        with self.assertWarnsOnce("nothing to the split 'valid'"), self.session("valid") as session:
            session.run(train, {fed: 1})
        self.assertFalse((self.logdir / "net/valid").exists())


class StreamingTest(TestCase):
    def setUp(self):
        super().setUp()
        self.fed = v1.placeholder(tf.float32, [])
        self.value, self.update = v1.metrics.mean(self.fed)
        self.train = self.step.assign_add(1)

    @parameterized.parameters("value", "update")
    def test_an_evaluation_gives_the_final_value(self, declared):
        self.summary.scalar("loss", getattr(self, declared))
        with self.session(None) as session:
            for number in (1, 1, 0, 0):
                session.run(self.update, {self.fed: number})
        self.assertEqual(self.shown("net"), {0: 0.5})

    def test_a_metric_that_only_the_hook_updates_starts_afresh(self):
        self.summary.scalar("loss", self.update)
        with self.session(None, "valid") as session:
            for numbers in ((1, 3), (10, 20)):
                session.run(self.train, {self.fed: 99})
                for number in numbers:
                    session.run(self.fed, {self.fed: number})
        self.assertEqual(self.shown("net/valid"), {1: 2, 2: 15})

    def test_a_metric_that_nothing_updates_gets_a_warning_and_no_point(self):
        self.summary.scalar("loss", self.value)
        with self.assertWarnsOnce("'loss'.*update op"), self.session(None) as session:
            session.run(self.train, {self.fed: 1})
        self.assertEmpty(ss.read(self.logdir).runs)

    def test_a_metric_with_training_values_stays_out_of_validation(self):
        self.summary.scalar("loss", self.value)
        self.summary.scalar("batch", self.fed)
        with self.assertWarnsOnce("'loss'.*initializer"), self.session(None, "valid") as session:
            session.run([self.train, self.update], {self.fed: 1})
            session.run(self.update, {self.fed: 3})
        self.assertEqual((self.shown("net"), self.shown("net/valid")), ({1: 1}, {}))


class TrainOpsTest(TestCase):
    def test_a_gan(self):
        real, noise = v1.placeholder(tf.float32, [None]), v1.placeholder(tf.float32, [None])
        shift, slope = v1.get_variable("g", initializer=0.0), v1.get_variable("d", initializer=0.5)
        fake = noise + shift
        d_loss = tf.reduce_mean(tf.nn.softplus(-slope * real) + tf.nn.softplus(slope * fake))
        g_loss = tf.reduce_mean(tf.nn.softplus(-slope * fake))
        self.summary.scalar("d", d_loss)
        self.summary.scalar("g", g_loss)
        with tf.control_dependencies([d_loss, g_loss]):
            d_step = v1.train.AdamOptimizer(0.1).minimize(d_loss, var_list=[slope])
        with tf.control_dependencies([g_loss]):
            g_step = v1.train.AdamOptimizer(0.1).minimize(g_loss, self.step, [shift])
        d_losses, g_losses = {}, {}
        with self.session(None) as session:
            for step in range(3):
                d_losses[step] = session.run([d_loss, d_step], {real: [2], noise: [step]})[0]
                g_losses[step + 1] = session.run([g_loss, g_step], {noise: [-step]})[0]
        self.assertEqual((self.shown("net", "d"), self.shown("net", "g")), (d_losses, g_losses))

    def test_accumulation_trains_and_loses_no_batch(self):
        batch = v1.data.make_one_shot_iterator(tf.data.Dataset.range(6)).get_next()
        weight, total = v1.Variable(1.0), v1.Variable(0.0, trainable=False)
        self.summary.scalar("loss", batch)
        accumulate = total.assign_add(tf.gradients(weight * tf.cast(batch, tf.float32), weight)[0])
        apply = v1.train.GradientDescentOptimizer(0.1).apply_gradients([(total, weight)], self.step)
        zero = total.assign(0.0)
        with self.session(None) as session:
            for fetch in (zero, accumulate, accumulate, apply) * 3:
                session.run(fetch)
        self.assertEqual(self.shown("net"), {0: 0, 1: 2, 2: 4})

    def test_a_global_step_that_never_moves_gets_a_warning(self):
        weight = v1.Variable(1.0)
        self.summary.scalar("loss", 1)
        train = v1.train.GradientDescentOptimizer(0.1).minimize(weight * 1)
        with self.assertWarnsOnce("global_step="), self.session(None) as session:
            session.run(train)
        self.assertEqual(self.shown("net"), {0: 1})


class CheckpointTest(TestCase):
    def test_every_point_is_on_disk_when_a_checkpoint_is(self):
        self.summary.scalar("loss", 1)
        train, logdir, on_disk = self.step.assign_add(1), self.logdir, {}

        class Listener(v1.train.CheckpointSaverListener):
            def after_save(self, session, step):
                on_disk[step] = support.steps(logdir / "net")

        saver = v1.train.CheckpointSaverHook(
            str(self.top / "c"), save_steps=3, listeners=[Listener()]
        )
        hook = ss.SummaryHook(self.open_writer(flush_secs=1e9), self.summary)
        with v1.train.MonitoredSession(hooks=[saver, hook]) as session:
            for _ in range(7):
                session.run(train)
        self.assertEqual(on_disk, {step: [*range(1, step + 1)] for step in (0, 3, 6, 7)})


@absltest.skipUnless(tf.__version__.startswith("2.15."), "Estimator ended with 2.15")
class EstimatorTest(TestCase):
    def test_a_classifier_logs_scikit_learns_auc(self):
        def model_fn(features, labels, mode):
            train, scores, loss, update = classifier(features, labels, self.summary)
            metrics = {"updates": (tf.constant(0.0), update)}
            return tf.estimator.EstimatorSpec(mode, scores, loss, train, metrics)

        def batches(part):
            return lambda: tf.data.Dataset.from_tensor_slices((FEATURES[part], LABELS[part])).batch(
                20
            )

        estimator = tf.estimator.Estimator(model_fn, str(self.top / "model"))
        validation = ss.SummaryHook(self.logdir, self.summary, split="valid")
        estimator.train(batches(slice(60)), [ss.SummaryHook(self.logdir, self.summary)])
        estimator.evaluate(batches(slice(60, None)), hooks=[validation])
        scores = FEATURES[60:] @ estimator.get_variable_value("weights")
        self.assertEqual(list(self.shown("net")), [1, 2, 3])
        area = self.shown("net/valid", "auc")[3]
        self.assertAlmostEqual(area, area_under_roc(LABELS[60:], scores), delta=1e-3)


if __name__ == "__main__":
    absltest.main()
