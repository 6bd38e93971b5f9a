import keras
import numpy as np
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


class CallbackTest(tf_support.TestCase):
    def test_train_and_valid_share_tags(self):
        history = fit(make_model(), self.open_writer().run()).history
        self.assertCountEqual(support.values(self.logdir), ["loss", "mae", "learning_rate"])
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
        self.assertCountEqual(support.values(self.logdir), ["loss"])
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
            """,
            KERAS_BACKEND=backend,
        )
        self.assertEqual(support.steps(self.logdir), [3, 4, 6, 8])
        self.assertEqual(support.values(self.logdir)["weights/dense/kernel"].histo.num, 2)


if __name__ == "__main__":
    absltest.main()
