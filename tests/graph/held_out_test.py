"""Which of a session's runs make the points of a held-out `SummaryHook`."""

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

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

    def test_one_graph_with_another_mask_still_counts(self):
        nodes = np.arange(len(TRAIN))
        with self.session("valid") as session:
            session.run(self.train, {self.x: TRAIN, self.other: nodes < 5})
            session.run(self.loss, {self.x: TRAIN, self.other: nodes > 90})
        self.assertValidation({1: TRAIN.mean()})

    def test_text_examples(self):
        text = v1.placeholder(tf.string, [None])
        self.summary.scalar("length", length := tf.reduce_mean(tf.strings.length(text)))
        sentences = [RANDOM.bytes(30).hex() for _ in range(20)]
        with self.session("valid") as session:
            for batch in (sentences[:10], sentences[10:]):
                session.run([self.step.initializer, length], {text: batch})
            session.run(self.loss, {self.x: VALID})
            session.run(length, {text: sentences[5:15]})
            session.run(length, {text: ["held out"]})
        self.assertEqual(self.shown("net/valid", "length"), {0: 8})


class TestSetTest(TestCase):
    def train_and_validate(self, session):
        for _ in range(3):
            self.feed(session, self.train, TRAIN)
            self.feed(session, self.loss, VALID)

    @parameterized.parameters(True, False)
    def test_a_test_set_after_the_loop_stays_out_of_validation(self, trains_first):
        with self.assertWarnsOnce("left 2 of.*test set"), self.session("valid") as session:
            self.train_and_validate(session)
            if trains_first:
                self.feed(session, self.train, TRAIN)
            self.feed(session, self.loss, TEST)
        self.assertValidation(dict.fromkeys((2, 4, 6), VALID.mean()))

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
        with self.assertWarnsOnce("exception.*step 4"):
            self.interrupt_after(VALID, VALID[:48])
        self.assertValidation({2: VALID.mean()})

    def test_a_first_evaluation_may_be_a_part(self):
        with self.assertWarnsOnce("exception.*step 2"):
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
