import pickle
import socket

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import support


class SummaryLoggerTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.lightning, self.torch = support.require("lightning"), support.require("torch")
        self.logger = ss.lightning.SummaryLogger(self.open_writer().run("net"))
        self.batches = self.torch.utils.data.DataLoader(self.torch.ones(4, 1), batch_size=2)

    def trainer(self, logger, **options):
        quiet = {"enable_progress_bar": False, "enable_model_summary": False}
        options = {"max_epochs": 2, "log_every_n_steps": 1, **quiet, **options}
        return self.lightning.Trainer(logger=logger, **options)

    def module(self, fails_at=None, on_step=False, also=lambda module: None):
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
                also(self)
                return self.weight * 1

            def validation_step(self, batch, index):
                self.log("val_loss", self.weight, on_step=on_step, on_epoch=True)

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

    def test_a_resume_supersedes_what_was_abandoned(self):
        keep_all = self.lightning.pytorch.callbacks.ModelCheckpoint(self.top / "c", save_top_k=-1)
        trainer = self.trainer(self.logger, max_epochs=4, callbacks=[keep_all])
        trainer.fit(self.module(), self.batches, self.batches)
        # It has no validation, so nothing but the marker can hide the abandoned values.
        checkpoint = min((self.top / "c").iterdir())
        self.trainer(self.logger, limit_val_batches=0, enable_checkpointing=False).fit(
            self.module(), self.batches, self.batches, ckpt_path=checkpoint
        )
        logs = ss.read(self.logdir)
        steps = {run: curve.steps.tolist() for run, curve in logs.curves("loss").items()}
        self.assertEqual(steps, {"net": [0, 1, 2, 3], "net/valid": [1]})
        self.assertEqual(logs.status("net"), "done")

    @parameterized.parameters(
        {"val_check_interval": 0.5}, {"every_n_train_steps": 1}, {"save_on_train_epoch_end": False}
    )
    def test_a_resume_keeps_the_checkpoints_own_step(self, val_check_interval=1.0, **saving):
        saver = self.lightning.pytorch.callbacks.ModelCheckpoint(
            self.top / "c", "{step}", save_top_k=-1, **saving
        )
        options = {"max_epochs": 4, "val_check_interval": val_check_interval}
        trainer = self.trainer(self.logger, callbacks=[saver], **options)
        trainer.fit(self.module(), self.batches, self.batches)
        self.trainer(self.logger, max_steps=5, enable_checkpointing=False, **options).fit(
            self.module(), self.batches, self.batches, ckpt_path=self.top / "c/step=4.ckpt"
        )
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars("net", "loss").steps.tolist(), [0, 1, 2, 3, 4])
        validated = logs.scalars("net/valid", "loss").steps.tolist()
        self.assertContainsSubset([1, 3], validated)
        self.assertLessEqual(validated[-1], 4)

    @parameterized.product(tag=["loss", "own"], epochs=[2, 4])
    def test_a_resume_keeps_what_was_logged_in_other_units(self, tag, epochs):
        def count_samples(module):
            if tag == "loss":
                module.log("step", 32.0 * module.global_step)
            else:
                module.logger.experiment.add_scalar("own", 1, 32 * module.global_step)

        saver = self.lightning.pytorch.callbacks.ModelCheckpoint(
            self.top / "c", "{epoch}", save_top_k=-1
        )
        trainer = self.trainer(self.logger, max_epochs=epochs, callbacks=[saver])
        trainer.fit(self.module(also=count_samples), self.batches)
        self.trainer(self.logger, max_epochs=3, enable_checkpointing=False).fit(
            self.module(also=count_samples), self.batches, ckpt_path=self.top / "c/epoch=1.ckpt"
        )
        steps = ss.read(self.logdir).scalars("net", tag).steps
        self.assertEqual(steps.tolist(), [0, 32, 64, 96, 128, 160])

    def new_logger(self, **options):
        self.logger.run.flush()
        return ss.lightning.SummaryLogger(self.open_writer(**options).run("net"))

    def test_another_trainers_validation_is_added_to_the_curve(self):
        self.trainer(self.logger).fit(self.module(on_step=True), self.batches, self.batches)
        (checkpoint,) = self.logdir.glob("net/checkpoints/*")
        self.trainer(self.new_logger()).validate(
            self.module(on_step=True), self.batches, checkpoint, verbose=False
        )
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars("net/valid", "loss_epoch").steps.tolist(), [1, 3, 4])
        self.assertEqual(logs.scalars("net/valid", "loss_step").steps.tolist(), [*range(6)])

    def test_validation_batches_make_one_curve_after_a_resume(self):
        saver = self.lightning.pytorch.callbacks.ModelCheckpoint(
            self.top / "c", "{epoch}", save_top_k=-1
        )
        trainer = self.trainer(self.logger, max_epochs=4, callbacks=[saver])
        trainer.fit(self.module(on_step=True), self.batches, self.batches)
        self.trainer(self.new_logger(), max_epochs=3, enable_checkpointing=False).fit(
            self.module(on_step=True),
            self.batches,
            self.batches,
            ckpt_path=self.top / "c/epoch=1.ckpt",
        )
        curve = ss.read(self.logdir).scalars("net/valid", "loss_step")
        self.assertEqual(curve.steps.tolist(), [*range(6)])
        self.assertEqual(curve.values.tolist(), [0.5, 0.5, 0, 0, -0.5, -0.5])

    def test_a_module_with_its_own_step_supersedes_what_followed_the_checkpoint(self):
        def module():
            return self.module(also=lambda each: each.log("step", 32.0 * each.global_step))

        saver = self.lightning.pytorch.callbacks.ModelCheckpoint(
            self.top / "c", "{epoch}", save_top_k=-1
        )
        self.trainer(self.logger, max_epochs=4, callbacks=[saver]).fit(module(), self.batches)
        self.trainer(self.new_logger(), max_epochs=2, enable_checkpointing=False).fit(
            module(), self.batches, ckpt_path=self.top / "c/epoch=0.ckpt"
        )
        markers = [e.step for e in support.events(self.logdir / "net") if e.session_log.status == 1]
        self.assertEqual(markers, [33, 33])

    @parameterized.parameters(({"every_n_train_steps": 1}, [1, 2, 3, 4]), ({}, [3, 6]))
    def test_every_point_is_on_disk_when_a_checkpoint_is(self, saving, expected):
        logdir, on_disk = self.logdir, []

        class Saver(self.lightning.pytorch.callbacks.ModelCheckpoint):
            def _save_checkpoint(self, *args):
                super()._save_checkpoint(*args)
                tags = ("loss",) if saving else ("loss", "mean")
                on_disk.append(sum(len(support.steps(logdir / "net", tag)) for tag in tags))

        module = self.module(also=lambda each: each.log("mean", 1.0, on_step=False, on_epoch=True))
        trainer = self.trainer(self.new_logger(flush_secs=1e9), callbacks=[Saver(**saving)])
        trainer.fit(module, self.batches)
        self.assertEqual(on_disk, expected)
        self.assertEqual(support.steps(logdir / "net"), [0, 1, 2, 3])
        self.assertEqual(support.steps(logdir / "net", "mean"), [1, 3])

    def test_going_on_after_a_test_keeps_its_result(self):
        trainer, module = self.trainer(self.logger), self.module()
        trainer.fit(module, self.batches)
        trainer.test(module, self.batches, verbose=False)
        trainer.fit_loop.max_epochs = 3
        trainer.fit(module, self.batches)
        self.assertEqual(ss.read(self.logdir).scalars("net/test", "loss").steps.tolist(), [4])

    @parameterized.parameters(False, True)
    def test_a_test_after_a_crash_leaves_it_failed(self, has_new_writer):
        with self.assertRaises(FloatingPointError):
            self.trainer(self.logger).fit(self.module(fails_at=1), self.batches, self.batches)
        other = ss.lightning.SummaryLogger(self.open_writer().run("net"))
        self.trainer(other if has_new_writer else self.logger).test(self.module(), self.batches)
        self.assertEqual(ss.read(self.logdir).status("net"), "failed")

    def test_a_run_can_be_finished_as_pruned_after_any_exception(self):
        with self.assertRaises(FloatingPointError):
            self.trainer(self.logger).fit(self.module(fails_at=1), self.batches, self.batches)
        self.logger.run.finish("pruned")
        self.assertEqual(ss.read(self.logdir).status("net"), "pruned")

    def test_only_the_first_of_two_ranks_writes(self):
        self.run_python(f"""
            import os, lightning, torch
            os.environ.update(GLOO_SOCKET_IFNAME="lo", MASTER_ADDR="127.0.0.1")

            class Module(lightning.LightningModule):
                def __init__(self):
                    super().__init__()
                    self.weight = torch.nn.Parameter(torch.tensor(1.0))

                def training_step(self, batch):
                    self.logger.experiment.add_scalar("a", self.global_rank, self.global_step)
                    self.logger.run.scalar("b", self.global_rank, self.global_step)
                    return self.weight * 1

                def configure_optimizers(self):
                    return torch.optim.SGD(self.parameters(), 0.1)

            logger = ss.lightning.SummaryLogger(ss.Writer({str(self.logdir)!r}).run("ddp"))
            logger.experiment.add_text("note", "before")
            options = dict(accelerator="cpu", devices=2, strategy="ddp_fork", max_epochs=1)
            trainer = lightning.Trainer(logger=logger, enable_checkpointing=False, **options)
            trainer.fit(Module(), torch.utils.data.DataLoader(torch.ones(4)))
        """)
        for tag in "ab":
            self.assertEqual(support.points(self.logdir / "ddp", tag), [(0, 0), (1, 0)])

    def test_hyperparameters_may_have_any_keys(self):
        self.logger.log_hyperparams({"w": {0.5: 1, None: 2, socket.AF_INET: object()}})
        self.logger.finalize("success")
        self.assertContainsSubset(["w/0.5", "w/None"], ss.read(self.logdir).hparams("net"))

    def test_validation_on_each_step_is_no_step_back(self):
        trainer = self.trainer(self.logger, max_epochs=3, limit_train_batches=1)
        trainer.fit(self.module(on_step=True), self.batches, self.batches)
        self.assertLen(ss.read(self.logdir).scalars("net/valid", "loss_step"), 6)

    def test_echo_through_the_experiment(self):
        logger = ss.lightning.SummaryLogger(self.open_writer(echo=True).run())
        with self.assertLogs("absl") as caught:
            for step in range(3):
                logger.experiment.add_scalar("loss", 1.0, step)
        self.assertLen(caught.output, 3)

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
