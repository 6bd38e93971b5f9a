import math

import tensorflow as tf
from absl.testing import absltest

import scoped_summary as ss
from scoped_summary import testing
from tests import tf_support
from tests.tf_support import v1


class TestingTest(tf_support.TestCase, testing.SummaryAssertions):
    def test_parse(self):
        with tf.Graph().as_default(), v1.Session() as session:
            v1.summary.scalar("s", 2)
            v1.summary.histogram("h", [1, 3])
            v1.summary.text("t", tf.constant("é"))
            serialized = session.run(v1.summary.merge_all())
        found = testing.parse(serialized)
        self.assertEqual((found["s"], found["h"].sum, found["t"]), (2, 4, "é"))
        self.assertEqual(testing.parse(b""), {})
        self.assertRaisesRegex(ValueError, "twice", testing.parse, [serialized, serialized])

    def test_evaluate_in_a_new_session_a_given_one_and_eagerly(self):
        summary = ss.ScopedSummary()
        with tf.Graph().as_default():
            summary.scalar("variable", variable := tf.Variable(1.0))
            summary.scalar("fed", fed := v1.placeholder(tf.float32, []))
            self.assertEqual(
                testing.evaluate(summary, feed_dict={fed: 2}), {"variable": 1, "fed": 2}
            )
            session = v1.Session()
            session.run(variable.assign(5))
        self.assertEqual(testing.evaluate(summary, session=session, only="var*"), {"variable": 5})
        summary.scalar("eager", 3)
        self.assertEqual([testing.evaluate(summary) for _ in range(2)], [{"eager": 3}] * 2)

    def test_scopes_that_share_a_tag(self):
        with tf.Graph().as_default():
            summaries = [ss.ScopedSummary(scope) for scope in (None, "dnn:16")]
            for number, summary in enumerate(summaries):
                summary.scalar("loss", number)
                summary.histogram("weights", [number])
            found = testing.evaluate(ss.collect(summaries))
        self.assertEqual((found["loss"], found["dnn:16/loss"]), (0, 1))
        self.assertEqual(found["dnn:16/weights"].sum, 1)

    def test_what_a_function_collected(self):
        summary = ss.ScopedSummary()

        @tf.function
        def step():
            summary.scalar("loss", 2)
            summary.histogram("h", [1, 3])
            return summary.collect()

        self.assertTags(step(), ["loss", "h"])
        self.assertScalars({"nested": [step()]}, {"loss": 2})
        self.assertEqual(testing.evaluate(step(), only="h")["h"].sum, 4)

    def test_feeds_and_sessions(self):
        summary = ss.ScopedSummary()
        with tf.Graph().as_default():
            summary.scalar("fed", fed := v1.placeholder(tf.float32, []))
            summary.image("i", v1.placeholder(tf.float32, [2, 1, 1, 1]))
            self.assertTags(summary, ["fed", "i/image/0", "i/image/1"])
            collected, session = summary.collect("fed"), v1.Session()
        self.assertTags(summary, ["fed", "i/image/0", "i/image/1"], session=session)
        self.assertScalars(collected, {"fed": 3}, session=session, feed_dict={fed: 3})
        self.assertRaisesRegex(AssertionError, "another graph", self.assertTags, summary, [])

    def test_adanets_classes_eagerly(self):
        summary = ss.adanet._ScopedSummaryV2(self.logdir)
        summary.scalar("top 1", 2)
        self.assertScalars(summary, {"top 1": 2})

    def test_failures_show_what_was_there(self):
        summary = ss.ScopedSummary("net")
        summary.scalar("loss", 0.5)
        summary.scalar("bad", math.nan)
        self.assertTags(summary, ["bad", "loss"])
        self.assertScalars(summary, {"loss": 0.5, "bad": math.nan})
        self.assertRaisesRegex(
            AssertionError, r"\['bad', 'loss'\]", self.assertTags, summary, ["loss"]
        )
        for expected in ({"loss": 0.51}, {"missing": 0.5}, {"bad": 1}):
            self.assertRaisesRegex(
                AssertionError, "'loss': 0.5,", self.assertScalars, summary, expected
            )

        self.write(summary.collect(), 3)
        self.assertRuns(self.logdir, ["net"])
        self.assertLogged(self.logdir, "net", "loss", {3: 0.5})
        self.assertRaisesRegex(AssertionError, "net", self.assertRuns, self.logdir, [])
        for tag, expected, shown in (
            ("loss", {4: 0.5}, "3: 0.5"),
            ("loss", {3: 1}, "3: 0.5"),
            ("los", {}, "'loss'"),
        ):
            with self.assertRaisesRegex(AssertionError, shown):
                self.assertLogged(self.logdir, "net", tag, expected)


if __name__ == "__main__":
    absltest.main()
