"""The manual's recipe for each owner of a training loop, with the real library.

Apart from slim, these need an older TensorFlow, so `make test-oldest` is what runs them.
"""

import importlib
import importlib.util
from unittest import mock

import tensorflow as tf
from absl.testing import absltest
from tensorflow.python.util import tf_inspect

import scoped_summary as ss
from scoped_summary import testing
from tests import support, tf_support
from tests.tf_support import v1

NAMES = "first", "second"


class LibrariesTest(tf_support.TestCase):
    def library(self, name):
        if not importlib.util.find_spec(name.partition(".")[0]):
            self.skipTest(f"{name} is not installed.")
        return importlib.import_module(name)

    def shared_tags(self):
        first, second = (set(ss.read(self.logdir).tags(name)) for name in NAMES)
        self.assertEqual(first, second)
        return first

    def test_slims_own_loop(self):
        support.require("tf_slim")
        # Its threads need eager execution to be off, which cannot be undone.
        self.run_python(f"""
            import tensorflow.compat.v1 as v1, tf_slim as slim
            v1.disable_eager_execution()
            writer = ss.Writer({str(self.logdir)!r})
            for name in {NAMES}:
                summary = ss.ScopedSummary(name)
                with v1.Graph().as_default():
                    with v1.variable_scope(name), summary.current_scope(), summary.capture():
                        loss = v1.reduce_mean(slim.fully_connected(v1.ones([2, 3]), 1, None) ** 2)
                        v1.summary.scalar("loss", loss)
                        slim.summaries.add_histogram_summaries(slim.get_model_variables())
                    step = slim.learning.create_train_op(loss, v1.train.AdamOptimizer())
                    folder = writer.run(name).get_logdir()
                    slim.learning.train(
                        step, folder, summary_op=summary.merged(), number_of_steps=1000
                    )
        """)
        self.assertContainsSubset(["loss", "fully_connected/weights"], self.shared_tags())

    def test_tf_gan(self):
        gan = self.library("tensorflow_gan")
        # It calls a function that Python 3.11 removed.
        self.enter_context(mock.patch("inspect.getargspec", tf_inspect.getargspec, create=True))
        with tf.Graph().as_default(), v1.Session() as session:
            summaries = [ss.ScopedSummary(name) for name in NAMES]
            for summary in summaries:
                with v1.variable_scope(summary.scope), summary.current_scope(), summary.capture():
                    model = gan.gan_model(
                        lambda noise: v1.layers.dense(noise, 3),
                        lambda data, _: v1.layers.dense(data, 1),
                        real_data=tf.ones([2, 3]),
                        generator_inputs=tf.ones([2, 4]),
                    )
                    gan.eval.add_gan_model_summaries(model)
                    loss = gan.gan_loss(model, gradient_penalty_weight=1.0)
                    optimizer = v1.train.GradientDescentOptimizer(0.1)
                    gan.gan_train_ops(model, loss, optimizer, optimizer, summarize_gradients=True)
            session.run(v1.global_variables_initializer())
            self.write(session.run(ss.collect(summaries)))
        self.assertLen(self.shared_tags(), 17)

    def test_tf_agents(self):
        agents = self.library("tf_agents")
        observation = tf.TensorSpec([2], tf.float32)
        action = agents.specs.BoundedTensorSpec([], tf.int32, 0, 1)
        for name in NAMES:
            summary = ss.ScopedSummary(name)
            tf.keras.backend.clear_session()
            agent = agents.agents.DqnAgent(
                agents.trajectories.time_step_spec(observation),
                action,
                agents.networks.q_network.QNetwork(observation, action, fc_layer_params=[4]),
                tf.keras.optimizers.legacy.SGD(),
                debug_summaries=True,
                summarize_grads_and_vars=True,
            )
            experience = agents.specs.zero_spec_nest(agent.collect_data_spec, [3, 2])

            @tf.function
            def train(summary=summary, agent=agent, experience=experience):
                with summary.capture():
                    agent.train(experience)
                return summary.collect()

            for step in range(2):
                self.write(train(), step)
        self.assertLen(self.shared_tags(), 53)

    def test_orbit(self):
        orbit = self.library("orbit")

        class Trainer(orbit.AbstractTrainer):
            def __init__(self):
                self.step = orbit.utils.create_global_step()

            def train(self, num_steps):
                self.step.assign_add(tf.cast(num_steps, tf.int64))
                return {"loss": 1 / self.step.numpy()}

        def train(folder):
            trainer = Trainer()
            options = {"steps_per_loop": 2, "summary_interval": 2, "summary_dir": folder}
            orbit.Controller(trainer=trainer, global_step=trainer.step, **options).train(4)

        with ss.Writer(self.logdir) as writer:
            train(writer.run("first").get_logdir())
            with self.assertWarnsOnce("several steps"), ss.ScopedSummary().capture():
                train(writer.run("second").get_logdir())
        self.assertIn("loss", self.shared_tags())
        self.assertEqual(
            ss.read(self.logdir).scalars("second", "loss").values.tolist(), [0.5, 0.25]
        )

    def test_a_loop_of_tensorflow_probability(self):
        probability = self.library("tensorflow_probability")
        summary, x = ss.ScopedSummary(), tf.Variable(1.0)
        writer = tf.summary.create_file_writer(str(self.logdir))

        def trace(state):
            tf.summary.scalar("loss", state.loss, tf.cast(state.step, tf.int64))
            return state.loss

        with self.assertWarnsOnce("several steps"), summary.capture(), writer.as_default():
            optimizer = tf.keras.optimizers.legacy.SGD(0.1)
            losses = probability.math.minimize(lambda: x**2, 3, optimizer, trace_fn=trace)
            testing.parse(summary.collect())
        writer.close()
        logs = ss.read(self.logdir)
        found = [v for tag in logs.tags(".") for v in logs.scalars(".", tag).values]
        self.assertEqual(set(found), set(losses.numpy()))


if __name__ == "__main__":
    absltest.main()
