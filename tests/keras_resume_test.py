"""A Keras training that goes on from saved weights, with nothing left of the first process."""

import gc

import keras
import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support

X = np.random.default_rng(0).random((8, 3), np.float32)
Y = X.sum(axis=1)


def make_model():
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    return model


class ResumeTest(support.TestCase):
    def fit(self, model, epochs, before=(), flush_secs=None, every_steps=None, **options):
        with ss.Writer(self.logdir, flush_secs=flush_secs).run() as run:
            callbacks = [*before, ss.keras.SummaryCallback(run, every_steps=every_steps)]
            model.fit(X, Y, 2, epochs, verbose=0, callbacks=callbacks, **options)

    def steps(self, run="."):
        return ss.read(self.logdir).scalars(run, "loss").steps.tolist()

    @parameterized.parameters(True, False)
    def test_initial_epoch(self, loads_weights):
        self.fit(first := make_model(), 5)
        second = make_model()
        if loads_weights:
            second.set_weights(first.get_weights())
        self.fit(second, 7, initial_epoch=5)
        self.assertEqual(self.steps(), [*range(4, 29, 4)])

    def test_a_model_that_was_compiled_twice(self):
        self.fit(model := make_model(), 5)
        model.compile("sgd", "mse")
        self.fit(model, 2)
        model.save(path := str(self.top / "model.keras"))
        self.fit(keras.models.load_model(path), 2)
        self.assertEqual(self.steps(), [*range(4, 37, 4)])

    def test_a_checkpoint_supersedes_only_what_followed_it(self):
        path = str(self.top / "{epoch}.weights.h5")
        self.fit(make_model(), 5, [keras.callbacks.ModelCheckpoint(path, save_weights_only=True)])
        (model := make_model()).load_weights(path.format(epoch=2))
        self.fit(model, 1)
        self.assertEqual(self.steps(), [4, 8, 12])

    def test_initial_epoch_outweighs_an_earlier_epochs_weights(self):
        path = str(self.top / "{epoch}.weights.h5")
        self.fit(make_model(), 5, [keras.callbacks.ModelCheckpoint(path, save_weights_only=True)])
        (model := make_model()).load_weights(path.format(epoch=1))
        self.fit(model, 7, initial_epoch=5)
        self.assertEqual(self.steps(), [*range(4, 29, 4)])

    def test_weights_that_were_averaged_when_training_ended(self):
        (first := make_model()).compile(keras.optimizers.SGD(use_ema=True), "mse")
        self.fit(first, 3)
        (second := make_model()).set_weights(first.get_weights())
        self.fit(second, 2)
        self.assertEqual(self.steps(), [*range(4, 21, 4)])

    def test_a_new_model_is_a_new_attempt(self):
        self.fit(make_model(), 3, validation_data=(X, Y))
        with self.assertWarnsOnce("Another model"):
            self.fit(make_model(), 2)
        self.assertEqual(self.steps(), [4, 8])
        self.assertEmpty(ss.read(self.logdir).tags("valid"))

    @parameterized.parameters(("epoch", None, [[4], [4, 8]]), (4, 2, [[2, 4], [2, 4, 6, 8]]))
    def test_points_are_on_disk_before_a_checkpoint(self, save_freq, every_steps, expected):
        logdir, on_disk = self.logdir, []

        class Checkpoint(keras.callbacks.ModelCheckpoint):
            def _save_model(self, *args, **kwargs):
                on_disk.append(support.steps(logdir))

        saver = Checkpoint(str(self.top / "model.keras"), save_freq=save_freq)
        extra = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(extra=1))
        self.fit(make_model(), 2, [saver, extra], 1e9, every_steps, validation_data=(X, Y))
        self.assertEqual(on_disk, expected)
        self.assertEqual(self.steps(), expected[-1])
        self.assertEqual((self.steps("valid"), support.steps(logdir, "extra")), ([4, 8], [4, 8]))

    def test_every_evaluation_is_kept(self):
        self.fit(model := make_model(), 2)
        with ss.Writer(self.logdir).run() as run:
            for _ in range(2):
                model.evaluate(X, Y, verbose=0, callbacks=[ss.keras.SummaryCallback(run)])
        with ss.Writer(self.logdir).run() as run:
            make_model().evaluate(X, Y, verbose=0, callbacks=[ss.keras.SummaryCallback(run)])
        self.assertEqual(self.steps("test"), [8, 8, 9])
        self.assertEqual(ss.read(self.logdir).status("."), "done")

    @parameterized.parameters(True, False)
    def test_an_exception_fails_the_run(self, closes):
        crash = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, _: 1 / (1 - epoch))
        run = self.open_writer().run()
        with self.assertRaises(ZeroDivisionError):
            make_model().fit(
                X, Y, 2, 2, verbose=0, callbacks=[crash, ss.keras.SummaryCallback(run)]
            )
        if closes:
            run.close()
        else:
            gc.collect()
            run.flush()
        self.assertEqual(ss.read(self.logdir).status("."), "failed")


if __name__ == "__main__":
    absltest.main()
