import pickle

from absl.testing import absltest

import scoped_summary as ss
from tests import support


class SummaryLoggerTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.lightning, self.torch = support.require("lightning"), support.require("torch")
        self.logger = ss.lightning.SummaryLogger(self.open_writer().run("net"))
        self.batches = self.torch.utils.data.DataLoader(self.torch.ones(4, 1), batch_size=2)

    def trainer(self, logger):
        quiet = {"enable_progress_bar": False, "enable_model_summary": False}
        return self.lightning.Trainer(logger=logger, max_epochs=2, log_every_n_steps=1, **quiet)

    def module(self, fails_at=None):
        torch = self.torch

        class Module(self.lightning.LightningModule):
            def __init__(self, rate):
                super().__init__()
                self.save_hyperparameters()
                self.weight = torch.nn.Parameter(torch.tensor(1.0))

            def training_step(self, batch, index):
                if self.global_step == fails_at:
                    raise FloatingPointError
                self.log("train_loss", self.weight * 1)
                return self.weight * 1

            def validation_step(self, batch, index):
                self.log("val_loss", self.weight)

            def test_step(self, batch, index):
                self.log("test/loss", self.weight)

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), self.hparams.rate)

        return Module(0.25)

    def test_fit_and_then_test_with_another_trainer(self):
        module = self.module()
        self.trainer(self.logger).fit(module, self.batches, self.batches)
        self.trainer(self.logger).test(module, self.batches, verbose=False)
        logs = ss.read(self.logdir)
        curves = {run: curve.values.tolist() for run, curve in logs.curves("loss").items()}
        expected = {"net": [1, 0.75, 0.5, 0.25], "net/valid": [0.5, 0], "net/test": [0]}
        self.assertEqual(curves, expected)
        self.assertEqual(logs.scalars("net", "epoch").values.tolist(), [0, 0, 1, 1])
        self.assertEqual((logs.hparams("net"), logs.status("net")), ({"rate": 0.25}, "done"))
        self.assertEmpty(ss.compare(logs, "loss", mode="min", split="valid").cautions)
        self.assertLen(list(self.logdir.glob("net/checkpoints/*.ckpt")), 1)

    def test_the_runs_own_hparams_stay(self):
        self.logger.run.hparams({"seed": 1})
        with self.assertWarnsOnce("more hyperparameters"):
            self.trainer(self.logger).fit(self.module(), self.batches, self.batches)
        verdict = ss.compare(self.logdir, "loss", mode="min", split="valid")
        self.assertEqual(
            (verdict.winner.hparams, verdict.cautions), ({"rate": 0.25, "seed": 1}, [])
        )

    def test_a_step_that_goes_back_is_told_of(self):
        self.logger.log_metrics({"val_loss": 1}, 5)
        with self.assertWarnsOnce("valid metrics .* from step 5 to 0"):
            self.logger.log_metrics({"val_loss": 1}, 0)

    def test_arguments_that_lightnings_own_logger_takes(self):
        self.logger.log_hyperparams(None)
        with self.assertWarnsOnce("leaves out the metrics"):
            self.logger.log_hyperparams({"rate": 1}, {"train_loss": 0})
        self.logger.log_metrics({"train_loss": 3}, 10 / 5)
        self.logger.finalize("success")
        logs = ss.read(self.logdir)
        self.assertEqual(logs.hparams("net"), {"rate": 1})
        self.assertEqual(logs.scalars("net", "loss").steps.tolist(), [2])

    def test_a_failure(self):
        with self.assertRaises(FloatingPointError):
            self.trainer(self.logger).fit(self.module(fails_at=1), self.batches, self.batches)
        self.assertEqual(ss.read(self.logdir).status("net"), "failed")

    def test_names_that_would_meet_stay_apart(self):
        with self.assertWarnsOnce("would share a curve"):
            self.logger.log_metrics({"loss": 1, "train_loss": 2, "value": 3}, 0)
        self.logger.experiment.add_text("note", "text")
        pickle.loads(pickle.dumps(self.logger)).finalize("success")
        tags = ["loss", "note/text_summary", "train_loss", "value"]
        self.assertEqual(list(ss.read(self.logdir).tags("net")), tags)

    def test_lightnings_own_logger_on_the_stand_in(self):
        logger = self.lightning.pytorch.loggers.TensorBoardLogger(self.logdir, "", "own")
        logger._experiment = ss.torch.SummaryWriter(logger.log_dir)
        self.trainer(logger).fit(self.module(), self.batches, self.batches)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.hparams("own"), {"rate": 0.25})
        self.assertIsNone(logs.status("own"))  # It writes "success" before it trains.
        self.assertLen(logs.scalars("own", "train_loss"), 4)


if __name__ == "__main__":
    absltest.main()
