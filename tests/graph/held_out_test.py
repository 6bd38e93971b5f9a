"""Which of a session's runs make the points of a held-out `SummaryHook`."""

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests.graph import loops_test
from tests.tf_support import v1

RANDOM = np.random.default_rng(0)
TRAIN, VALID, TEST = (RANDOM.normal(mean, 1, (96, 8)).astype(np.float32) for mean in (0, 10, 20))


class TestCase(loops_test.TestCase):
    def setUp(self):
        super().setUp()
        self.x = v1.placeholder(tf.float32, [None, None])
        self.other = v1.placeholder(tf.float32)
        self.loss = tf.reduce_mean(self.x)
        self.summary.scalar("loss", self.loss, weight=tf.shape(self.x)[0])
        with tf.control_dependencies([self.loss]):
            self.train = self.step.assign_add(1)

    def feed(self, session, fetch, examples, size=48):
        for start in range(0, len(examples), size):
            session.run(fetch, {self.x: examples[start : start + size]})

    def assertValidation(self, expected):
        shown = self.shown("net/valid")
        self.assertEqual(list(shown), list(expected))
        np.testing.assert_allclose([*shown.values()], [*expected.values()], rtol=1e-5)


class TrainingExamplesTest(TestCase):
    @parameterized.parameters(96, 40, 1)
    def test_the_training_set_in_other_batches_is_no_validation(self, size):
        with self.session("valid") as session:
            for _ in range(2):
                self.feed(session, self.train, RANDOM.permutation(TRAIN), 32)
                self.feed(session, self.loss, TRAIN, size)
                self.feed(session, self.loss, VALID)
        self.assertValidation({3: VALID.mean(), 6: VALID.mean()})

    def test_a_few_duplicates_of_training_examples_still_count(self):
        overlapping = np.concatenate([TRAIN[:10], VALID[:38]])
        with self.session("valid") as session:
            self.feed(session, self.train, TRAIN)
            self.feed(session, self.loss, overlapping)
        self.assertValidation({2: overlapping.mean()})

    def test_examples_that_recur_by_chance_still_count(self):
        one_hot = np.eye(20, dtype=np.float32)
        with self.session("valid") as session:
            self.feed(session, self.train, one_hot)
            self.feed(session, self.loss, one_hot[RANDOM.integers(0, 20, 48)])
        self.assertValidation({1: 0.05})

    def test_new_pairs_of_known_rows_still_count(self):
        with self.session("valid") as session:
            session.run(self.train, {self.x: TRAIN, self.other: TEST})
            session.run(self.loss, {self.x: TRAIN[:48], self.other: TEST[48:]})
        self.assertValidation({1: TRAIN[:48].mean()})

    def test_graphs_with_other_masks_still_count(self):
        nodes = np.arange(len(TRAIN))
        with self.session("valid") as session:
            for fetch, mask in ((self.train, nodes < 2), (self.loss, nodes > 93)):
                for graph in (TRAIN, VALID):
                    session.run(fetch, {self.x: graph, self.other: mask})
        self.assertValidation({2: np.mean([TRAIN, VALID])})

    @parameterized.parameters(1, 12)
    def test_a_batch_that_is_mostly_padding_still_counts(self, count):
        training, validation = (np.pad(x[:count], [(0, 200), (0, 0)]) for x in (TRAIN, VALID))
        with self.session("valid") as session:
            session.run(self.train, {self.x: training})
            session.run(self.loss, {self.x: validation})
        self.assertValidation({1: validation.mean()})

    def test_known_rows_with_one_new_target_each_still_count(self):
        targets = np.eye(len(TRAIN) + 1, 10_000, 5000, np.float32)
        with self.session("valid") as session:
            session.run(self.train, {self.x: TRAIN, self.other: targets[:-1]})
            session.run(self.loss, {self.x: TRAIN[:48], self.other: targets[1:49]})
        self.assertValidation({1: TRAIN[:48].mean()})

    @parameterized.parameters(np.uint8, np.float16, np.int64)
    def test_other_types_and_layouts(self, dtype):
        examples = np.asfortranarray(RANDOM.integers(0, 200, (96, 15)).astype(dtype))
        with self.session("valid") as session:
            self.feed(session, self.train, examples)
            self.feed(session, self.loss, examples, 40)
            self.feed(session, self.loss, VALID)
        self.assertValidation({2: VALID.mean()})


class TestSetTest(TestCase):
    def train_and_validate(self, session):
        for _ in range(3):
            self.feed(session, self.train, TRAIN)
            self.feed(session, self.loss, VALID)

    @parameterized.product(trains_first=[True, False], saves=[True, False])
    def test_a_test_set_after_the_loop_stays_out_of_validation(self, trains_first, saves):
        options = {"checkpoint_dir": str(self.top / "model")} if saves else {}
        with (
            self.assertWarnsOnce("left 2 of.*test set"),
            self.session("valid", **options) as session,
        ):
            self.train_and_validate(session)
            if trains_first:
                self.feed(session, self.train, TRAIN)
            self.feed(session, self.loss, TEST)
        self.assertValidation(dict.fromkeys((2, 4, 6), VALID.mean()))

    def test_the_validation_set_in_one_last_batch_counts(self):
        with self.session("valid") as session:
            self.train_and_validate(session)
            self.feed(session, self.train, TRAIN)
            session.run(self.loss, {self.x: VALID})
        self.assertValidation(dict.fromkeys((2, 4, 6, 8), VALID.mean()))

    def test_a_summary_that_is_evaluated_only_at_the_end_counts(self):
        self.summary.scalar("final", final := tf.reduce_max(self.other))
        with self.session("valid") as session:
            self.train_and_validate(session)
            session.run(final, {self.other: TEST})
        self.assertEqual(self.shown("net/valid", "final"), {6: TEST.max()})

    def test_other_data_within_the_training_counts(self):
        with self.session("valid") as session:
            self.train_and_validate(session)
            self.feed(session, self.loss, TEST)
            self.feed(session, self.train, TRAIN)
        self.assertValidation({2: VALID.mean(), 4: VALID.mean(), 6: np.mean([VALID, TEST])})

    def test_fresh_batches_for_each_evaluation_all_count(self):
        with self.session("valid") as session:
            for batch in np.split(VALID, 3):
                self.feed(session, self.train, TRAIN)
                self.feed(session, self.loss, batch)
        self.assertValidation(dict(zip((2, 4, 6), VALID.reshape(3, -1).mean(1), strict=True)))


class ExceptionTest(TestCase):
    def interrupt_after(self, *evaluations):
        with self.assertRaises(KeyboardInterrupt), self.session("valid") as session:
            for examples in evaluations:
                self.feed(session, self.train, TRAIN)
                self.feed(session, self.loss, examples)
            raise KeyboardInterrupt

    def test_a_whole_evaluation_is_kept(self):
        self.interrupt_after(VALID, VALID)
        self.assertValidation({2: VALID.mean(), 4: VALID.mean()})

    def test_part_of_an_evaluation_is_no_point(self):
        with self.assertWarnsOnce("step 4.*exception"):
            self.interrupt_after(VALID, VALID[:48])
        self.assertValidation({2: VALID.mean()})

    def test_other_data_does_not_complete_an_evaluation(self):
        with self.assertWarnsOnce("step 6.*exception"):
            self.interrupt_after(VALID, VALID, np.concatenate([VALID[:48], TEST]))
        self.assertValidation({2: VALID.mean(), 4: VALID.mean()})

    def test_what_is_left_of_an_evaluation_after_a_recovery_is_no_point(self):
        class PreemptsOnce(v1.train.SessionRunHook):
            runs = 0

            def before_run(self, run_context):
                self.runs += 1
                if self.runs == 2:
                    raise tf.errors.AbortedError(None, None, "The worker was preempted.")

        hooks = [PreemptsOnce(), ss.SummaryHook(self.logdir, self.summary, split="valid")]
        with (
            self.assertWarnsOnce("step 0.*exception"),
            v1.train.MonitoredSession(hooks=hooks) as session,
        ):
            self.feed(session, self.loss, VALID)
            self.feed(session, self.train, TRAIN)
            self.feed(session, self.loss, VALID)
        self.assertValidation({2: VALID.mean()})

    def test_a_first_evaluation_may_be_a_part(self):
        with self.assertWarnsOnce("step 2.*exception"):
            self.interrupt_after(VALID)
        self.assertFalse((self.logdir / "net/valid").exists())


class MetricWithDataTest(loops_test.TestCase):
    @parameterized.product(is_fed=[True, False], is_weight=[True, False])
    def test_the_metric_is_read_after_its_update(self, is_fed, is_weight):
        batches = [[1.0, 1.0], [3.0, 3.0], [8.0, 8.0]]
        if is_fed:
            batch = v1.placeholder(tf.float32, [None])
        else:
            dataset = tf.data.Dataset.from_tensor_slices(batches)
            batch = v1.data.make_one_shot_iterator(dataset).get_next()
        slow = tf.numpy_function(np.copy, [batch], tf.float32)
        value, update = v1.metrics.mean(slow)
        if is_weight:
            self.summary.scalar("loss", value, weight=tf.size(batch))
        else:
            self.summary.scalar("loss", value + tf.cast(tf.size(batch) - 2, tf.float32))
        with self.session("valid") as session:
            for numbers in batches:
                session.run(update, {batch: numbers} if is_fed else None)
        self.assertEqual(self.shown("net/valid"), {0: 4})


if __name__ == "__main__":
    absltest.main()
