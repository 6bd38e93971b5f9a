import copy

import keras
import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary.keras import SummaryCallback
from tests import support, tf_support

X = np.random.default_rng(0).random((8, 2, 4), np.float32)
Y = X.sum(axis=2, keepdims=True)


class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.parts = [keras.layers.Dense(2), keras.layers.Dense(2)]
        self.gain = self.add_weight(shape=())

    def call(self, x):
        return self.gain * self.parts[1](self.parts[0](x))


def make_model():
    layers = [
        keras.Input((2, 4)),
        keras.layers.Dense(3),
        Block(),
        keras.layers.Dense(1, name="head_2"),
    ]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.SGD(2**-8), "mse", metrics=["mae"])
    return model


def fit(model, run, epochs=2, **options):
    callback = SummaryCallback(run, **options)
    return model.fit(X, Y, 2, epochs, verbose=0, callbacks=[callback], validation_data=(X, Y))


class Probe(keras.layers.Layer):
    def __init__(self, summary):
        super().__init__()
        self.watched = lambda: summary

    def call(self, x):
        self.watched().scalar("mean", tf.reduce_mean(x), weight=tf.shape(x)[0])
        self.watched().tensor("first", x[0, 0])
        return x


needs_keras_3 = absltest.skipUnless(hasattr(keras, "ops"), "TensorFlow 2.15 has Keras 2")


class DeclaredTest(tf_support.TestCase):
    NUMBERS = np.arange(7, dtype=np.float32)[:, None]

    def model(self, summary, **options):
        model = keras.Sequential([keras.Input([1]), Probe(summary), keras.layers.Dense(1)])
        model.compile("sgd", "mse", **options)
        return model

    def fit(self, model, callback):
        data, valid = (self.NUMBERS,) * 2, (self.NUMBERS + 100,) * 2
        model.fit(*data, 2, 2, 0, [callback], validation_data=valid, shuffle=False)

    @parameterized.parameters(
        {"jit_compile": False},
        {"run_eagerly": True},
        {"jit_compile": True},
        {"steps_per_execution": 3},
        {"steps_per_execution": 3, "jit_compile": True},
    )
    def test_what_layers_declare_goes_to_its_split(self, **options):
        writer = self.open_writer()
        for scope in "ab":
            summary = ss.ScopedSummary()
            model = self.model(summary, **options)
            callback = SummaryCallback(writer.run(scope), summary=summary)
            self.fit(model, callback)
            model.evaluate(-self.NUMBERS, self.NUMBERS, 2, verbose=0, callbacks=[callback])
            for split, expected in (
                ("", [(4, 3), (8, 3)]),
                ("valid", [(4, 103), (8, 103)]),
                ("test", [(8, -3)]),
            ):
                self.assertEqual(
                    support.points(self.logdir / scope / split, "probe/mean"), expected
                )
            self.assertEqual(ss.read(self.logdir).tensors(scope, "probe/first")[0].value, 6)

    def test_means_since_the_last_write_after_a_fit_without_the_callback(self):
        summary = ss.ScopedSummary()
        model = self.model(summary)
        model.fit(self.NUMBERS, self.NUMBERS, 2, verbose=0)
        self.fit(model, SummaryCallback(self.open_writer().run(), every_steps=2, summary=summary))
        expected = [(6, 1.5), (8, 5), (10, 1.5), (12, 5)]
        self.assertEqual(support.points(self.logdir, "probe/mean"), expected)

    def test_other_callbacks_neither_add_to_the_curve_nor_take_from_it(self):
        def meddle(*_, **__):
            model.predict(self.NUMBERS + 1000, verbose=0)
            model(self.NUMBERS + 1000)

        summary, writer = ss.ScopedSummary(), self.open_writer()
        model = self.model(summary)
        callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=meddle, on_train_batch_end=meddle)]
        callbacks += (SummaryCallback(writer.run(scope), summary=summary) for scope in "ab")
        model.fit(self.NUMBERS, self.NUMBERS, 4, verbose=0, callbacks=callbacks)
        for scope in "ab":
            self.assertEqual(support.points(self.logdir / scope, "probe/mean"), [(2, 3)])

    def test_under_a_strategy(self):
        summary = ss.ScopedSummary()
        # Keras 3 itself fails with more under a strategy.
        steps_per_execution = 1 if hasattr(keras, "ops") else 2
        with tf_support.mirrored().scope():
            model = self.model(summary, steps_per_execution=steps_per_execution)
        data = (np.arange(8, dtype=np.float32)[:, None],) * 2
        callback = SummaryCallback(self.open_writer().run(), summary=summary)
        model.fit(*data, 4, verbose=0, callbacks=[callback])
        self.assertEqual(support.points(self.logdir, "probe/mean"), [(2, 3.5)])

    def test_a_train_step_that_returns_collect(self):
        summary = ss.ScopedSummary()

        class Custom(keras.Model):
            def call(self, x):
                return x

            def train_step(self, data):
                summary.scalar("mean", tf.reduce_mean(data), weight=tf.size(data))
                summary.histogram("values", data)
                return {"loss": 0.0, **summary.collect()}

        model, callback = Custom(), SummaryCallback(self.open_writer().run())
        model.compile()
        history = model.fit(self.NUMBERS, batch_size=2, verbose=0, callbacks=[callback])
        self.assertCountEqual(ss.read(self.logdir).tags("."), ["loss", "mean", "values"])
        self.assertEqual(support.points(self.logdir, "mean"), [(4, 3)])
        self.assertEqual(list(history.history), ["loss"])

    @needs_keras_3
    def test_legacy_keras(self):
        support.require("tf_keras")
        self.run_python(
            """
            import numpy as np, tensorflow as tf
            from scoped_summary.keras import SummaryCallback

            summary = ss.ScopedSummary()

            class Probe(tf.keras.layers.Layer):
                def call(self, x):
                    summary.scalar("mean", tf.reduce_mean(x))
                    return x

            model = tf.keras.Sequential([Probe(), tf.keras.layers.Dense(1)])
            assert type(model).__module__.startswith("tf_keras")
            model.compile("sgd", "mse")
            callback = SummaryCallback(ss.Writer(logdir).run(), histogram_epochs=1, summary=summary)
            model.fit(np.arange(4.0)[:, None], np.ones(4), 2, verbose=0, callbacks=[callback])
            """,
            TF_USE_LEGACY_KERAS="1",
        )
        self.assertEqual(support.points(self.logdir, "probe/mean"), [(2, 1.5)])
        self.assertIn("weights/dense/kernel", support.values(self.logdir))


@needs_keras_3
class CallbackTest(tf_support.TestCase):
    @parameterized.parameters(None, 2)
    def test_steps_never_go_back_while_loss_scaling_skips_updates(self, accumulation):
        adam = keras.optimizers.Adam(gradient_accumulation_steps=accumulation)
        model = keras.Sequential([keras.layers.Dense(1, dtype="mixed_float16")])
        model.compile(keras.optimizers.LossScaleOptimizer(adam, 2.0**20), "mse")
        callback = SummaryCallback(self.open_writer().run(), every_steps=1)
        model.fit(np.ones((24, 1)), np.full(24, 9), 1, verbose=0, callbacks=[callback])
        self.assertBetween(int(adam.iterations), 1, 22)
        steps = support.steps(self.logdir)
        self.assertEqual(steps, list(range(1, len(steps) + 1)))

    def test_several_optimizers(self):
        slow, fast = keras.optimizers.SGD(2**-9), keras.optimizers.SGD(2**-8)
        model = make_model()
        choose = keras.optimizers.OptimizerMap(slow, {".*bias": fast})
        model.compile(keras.optimizers.MultiOptimizer(choose), "mse")
        fit(model, self.open_writer().run(), 1)
        found = support.values(self.logdir)
        self.assertCountEqual(
            [found[f"learning_rate_{index}"].simple_value for index in range(2)], [2**-9, 2**-8]
        )

    def test_one_callback_for_several_trials_is_not_silent(self):
        callback = SummaryCallback(self.open_writer().run())
        with self.assertWarnsOnce("hides the last one's.*KerasTuner"):
            for _ in range(2):
                make_model().fit(X, Y, verbose=0, callbacks=[copy.deepcopy(callback)])

    def test_train_and_valid_share_tags(self):
        history = fit(make_model(), self.open_writer().run()).history
        self.assertCountEqual(ss.read(self.logdir).tags("."), ["loss", "mae", "learning_rate"])
        self.assertCountEqual(support.values(self.logdir / "valid"), ["loss", "mae"])
        self.assertEqual(support.points(self.logdir, "learning_rate"), [(4, 2**-8), (8, 2**-8)])
        for folder, key in (("", "mae"), ("valid", "val_mae")):
            expected = [(4, history[key][0]), (8, history[key][1])]
            np.testing.assert_allclose(support.points(self.logdir / folder, "mae"), expected, 1e-6)

    def test_steps_carry_on_after_a_second_fit_and_a_restore(self):
        model, run = make_model(), self.open_writer().run()
        fit(model, run, 1, every_steps=2)
        model.save_weights(path := self.top / "model.weights.h5")
        fit(model, run, 2, every_steps=2)
        self.assertEqual(support.steps(self.logdir), [2, 4, 6, 8, 10, 12])

        restored = make_model()
        restored.optimizer.build(restored.trainable_variables)
        restored.load_weights(path)
        fit(restored, run, 1, every_steps=3)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars(".", "loss").steps.tolist(), [2, 4, 6, 8])
        self.assertEqual(logs.scalars("valid", "loss").steps.tolist(), [4, 8])

    def test_equal_models_get_equal_weight_tags(self):
        writer = self.open_writer()
        layers = ("dense", "block/dense", "block/dense_1", "head_2")
        expected = [f"weights/{layer}/{name}" for layer in layers for name in ("kernel", "bias")]
        for scope in "ab":
            fit(make_model(), writer.run(scope), 3, histogram_epochs=2)
            tags = [tag for tag in support.values(self.logdir / scope) if tag.startswith("weights")]
            self.assertCountEqual(tags, [*expected, "weights/block/variable"])
            self.assertEqual(support.steps(self.logdir / scope, "weights/dense/bias"), [8])

    def test_wrapped_layers_lose_their_counters_and_metrics_keep_their_names(self):
        writer = self.open_writer()
        for scope in "ab":
            recurrent = keras.layers.Bidirectional(keras.layers.SimpleRNN(2))
            model = keras.Sequential([recurrent, keras.layers.Dense(1, "sigmoid")])
            model.compile("sgd", "mse", metrics=[keras.metrics.Recall(name="recall_5")])
            callback = SummaryCallback(writer.run(scope), histogram_epochs=1)
            model.fit(X, np.ones((8, 1)), verbose=0, callbacks=[callback])
        tags = support.values(self.logdir / "a")
        self.assertCountEqual(support.values(self.logdir / "b"), tags)
        self.assertIn("recall_5", tags)

    def test_steps_carry_on_after_compiling_again(self):
        model, run = make_model(), self.open_writer().run()
        for _ in range(3):
            model.compile("adam", "mse")
            fit(model, run, 1)
        self.assertEqual(support.steps(self.logdir), [4, 8, 12])

    def test_batches_are_counted_where_the_optimizer_is_idle(self):
        class Custom(keras.Model):
            def call(self, x):
                return x

            def train_step(self, data):
                return {"loss": keras.ops.mean(data)}

        model, callback = Custom(), SummaryCallback(self.open_writer().run(), every_steps=3)
        model.compile()
        for _ in range(2):
            model.fit(X, batch_size=2, verbose=0, callbacks=[callback])
        self.assertCountEqual(ss.read(self.logdir).tags("."), ["loss"])
        self.assertEqual(support.steps(self.logdir), [3, 4, 6, 8])

    def test_evaluate_has_a_split_of_its_own_even_after_an_interrupt(self):
        def interrupt(epoch, logs):
            raise KeyboardInterrupt

        model, callback = make_model(), SummaryCallback(self.open_writer().run())
        callbacks = [callback, keras.callbacks.LambdaCallback(on_epoch_end=interrupt)]
        with self.assertRaises(KeyboardInterrupt):
            model.fit(X, Y, 2, verbose=0, callbacks=callbacks, validation_data=(X, Y))
        loss, _ = model.evaluate(X, -Y, verbose=0, callbacks=[callback])
        np.testing.assert_allclose(support.points(self.logdir / "test"), [(4, loss)], 1e-6)
        self.assertEqual(support.steps(self.logdir / "valid"), [4])

    @parameterized.parameters("torch", "jax")
    def test_other_backends(self, backend):
        support.require(backend)
        self.run_python(
            """
            import keras, numpy as np
            from scoped_summary.keras import SummaryCallback

            model = keras.Sequential([keras.layers.Dense(1)])
            model.compile("sgd", "mse")
            callback = SummaryCallback(ss.Writer(logdir).run(), every_steps=3, histogram_epochs=1)
            model.fit(np.ones((8, 2)), np.ones(8), 2, 2, verbose=0, callbacks=[callback])

            if keras.backend.backend() == "jax":
                syncs, sync = [], model.jax_state_sync
                model.jax_state_sync = lambda: (syncs.append(1), sync())
                callback = SummaryCallback(ss.Writer(logdir).run("rare"), every_steps=1000)
                model.fit(np.ones((100, 2)), np.ones(100), 1, verbose=0, callbacks=[callback])
                assert len(syncs) < 20, len(syncs)
            else:
                summary = ss.ArraySummary()

                class Probe(keras.layers.Dense):
                    def call(self, x):
                        summary.scalar("mean", x.mean())
                        return super().call(x)

                probed = keras.Sequential([Probe(1)])
                probed.compile("sgd", "mse")
                callback = SummaryCallback(ss.Writer(logdir).run("probed"), summary=summary)
                probed.fit(np.arange(4.0)[:, None], np.ones(4), 2, verbose=0, callbacks=[callback])
                assert ss.read(logdir).scalars("probed", "mean").values.tolist() == [1.5]
            try:
                SummaryCallback(ss.Writer(logdir).run(), summary=ss.ScopedSummary())
            except ValueError as error:
                assert "TensorFlow backend" in str(error)
            else:
                raise AssertionError
            """,
            KERAS_BACKEND=backend,
        )
        self.assertEqual(support.steps(self.logdir), [3, 4, 6, 8])
        self.assertEqual(support.values(self.logdir)["weights/dense/kernel"].histo.num, 2)


if __name__ == "__main__":
    absltest.main()
