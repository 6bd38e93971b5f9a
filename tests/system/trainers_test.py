"""The trainers' own logs, ranked with the flags that docs/studies.md gives for them."""

import os

import numpy as np
from absl.testing import absltest

from tests import support
from tests.cli import command_support


class TrainersTest(command_support.TestCase):
    def test_lightning(self):
        lightning, torch = support.require("lightning"), support.require("torch")

        class Model(lightning.LightningModule):
            def __init__(self, rate, seed):
                super().__init__()
                self.save_hyperparameters()
                self.weight = torch.nn.Parameter(torch.tensor(4 + seed / 100))

            def training_step(self, batch):
                return self.weight.square()

            def validation_step(self, batch):
                self.log_dict({"val_loss": self.weight.square(), "hp_metric": self.weight})

            def test_step(self, batch):
                pass

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), self.hparams.rate)

        batches = torch.utils.data.DataLoader([0.0])
        for rate, seed in ((0.1, 0), (0.1, 1), (0.25, 0), (0.25, 1)):
            logger = lightning.pytorch.loggers.TensorBoardLogger(self.logdir)
            trainer = lightning.Trainer(logger=logger, max_epochs=3, enable_checkpointing=False)
            trainer.fit(model := Model(rate, seed), batches, batches)
            trainer.test(model, batches)

        first, _ = self.json("rank", "val_loss", "--min", "--over", "seed")
        self.assertEqual((first["hparams"], first["winner"]), ({"rate": 0.25}, True))
        np.testing.assert_allclose(first["values"], np.square([4 / 8, 4.01 / 8]), 1e-5)
        self.assertEqual(self.json("rank", "hp_metric", "--min")[0]["value"], -1)
        self.assertIn("hidden", self.errors.getvalue())
        self.assertEqual(self.json("rank", "hp_metric", "--min", "--merge")[0]["value"], 0.5)

    def test_transformers(self):
        transformers = support.require("transformers")
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        data, best = [{"input_ids": [token] * 4, "labels": token % 2} for token in range(8)], []
        for seed in range(2):
            arguments = transformers.TrainingArguments(
                self.logdir / f"bert-seed{seed}",
                seed=seed,
                learning_rate=0.01,
                eval_strategy="epoch",
                save_strategy="best",
                metric_for_best_model="loss",
                report_to="tensorboard",
            )
            config = transformers.BertConfig(vocab_size=8, intermediate_size=8, **sizes)
            model = transformers.BertForSequenceClassification(config)
            trainer = transformers.Trainer(model, arguments, train_dataset=data, eval_dataset=data)
            trainer.train()
            best.append(trainer.state.best_metric)

        flags = ("--min", "--best", "--over", "seed", "--ignore", "/runs/.*")
        (candidate,) = self.json("rank", "eval/loss", *flags)
        self.assertEqual((candidate["name"], candidate["hparams"]["learning_rate"]), ("bert", 0.01))
        np.testing.assert_allclose(candidate["values"], best, 1e-6)
        self.assertEmpty(self.errors.getvalue())

    def test_keras_tuner(self):
        keras_tuner, keras = support.require("keras_tuner"), support.require("keras")

        def build(hparams):
            model = keras.Sequential([keras.layers.Dense(1)])
            model.compile(keras.optimizers.SGD(hparams.Choice("rate", [0.001, 0.3])), "mse")
            return model

        folder, inputs = self.top / "tuner", np.linspace(-1, 1, 16)[:, None]
        tuner = keras_tuner.GridSearch(build, "val_loss", executions_per_trial=2, directory=folder)
        callbacks = [keras.callbacks.TensorBoard(os.fspath(self.logdir))]
        tuner.search(inputs, 3 * inputs, epochs=3, validation_split=0.25, callbacks=callbacks)

        flags = ("--min", "--split", "validation", "--best", "--over", "execution")
        ranked = self.json("rank", "epoch_loss", *flags)
        for candidate, trial in zip(ranked, tuner.oracle.get_best_trials(2), strict=True):
            self.assertEqual(candidate["hparams"], trial.hyperparameters.values)
            np.testing.assert_allclose(candidate["mean"], trial.score, 1e-6)
        self.assertEmpty(self.errors.getvalue())


if __name__ == "__main__":
    absltest.main()
