"""Kills a checkpointed training at random moments, resumes it, and looks for holes in its curve.

Each trainer runs with our integration and with its own TensorBoard logging. `faults.py` prints the
table. A framework is imported once, and each training is a forked child.
"""

import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
import warnings

import harness  # noqa: F401 - it quiets TensorFlow.
import numpy as np

import scoped_summary as ss

MOMENTS = 20
EPOCHS, BATCHES = 12, 5
PAUSE_SECS = 0.004


def with_hook(top, is_ours, on_step):
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default():
        step = tf.train.get_or_create_global_step()
        train, summary = step.assign_add(1), ss.ScopedSummary("run")
        if is_ours:
            summary.scalar("loss", 1.0)
            hook = ss.SummaryHook(f"{top}/logs", summary)
        else:
            op = tf.summary.scalar("loss", 1.0, collections=[])
            hook = tf.train.SummarySaverHook(1, output_dir=f"{top}/logs/run", summary_op=op)
        hooks = [hook, tf.train.StopAtStepHook(last_step=EPOCHS * BATCHES)]
        options = {"save_summaries_steps": None, "log_step_count_steps": None}
        with tf.train.MonitoredTrainingSession(
            checkpoint_dir=f"{top}/model", hooks=hooks, save_checkpoint_steps=BATCHES, **options
        ) as session:
            while not session.should_stop():
                session.run(train)
                on_step()
    return "loss", range(1, EPOCHS * BATCHES + 1)


def with_keras(top, is_ours, on_step):
    import keras

    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    if is_ours:
        logger = ss.keras.SummaryCallback(ss.Writer(f"{top}/logs").run("run"))
    else:
        logger = keras.callbacks.TensorBoard(f"{top}/logs", write_graph=False)
    callbacks = [
        keras.callbacks.BackupAndRestore(f"{top}/model", delete_checkpoint=False),
        logger,
        keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: on_step()),
    ]
    data = np.ones((BATCHES, 1))
    model.fit(data, data, 1, EPOCHS, verbose=0, callbacks=callbacks)
    if is_ours:
        return "loss", range(BATCHES, EPOCHS * BATCHES + 1, BATCHES)
    return "epoch_loss", range(EPOCHS)


def with_lightning(top, is_ours, on_step):
    import lightning
    import torch

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.tensor(1.0))

        def training_step(self, batch):
            self.log("loss", self.weight * 1)
            on_step()
            return self.weight * 1

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    if is_ours:
        logger = ss.lightning.SummaryLogger(ss.Writer(f"{top}/logs").run("run"))
    else:
        logger = lightning.pytorch.loggers.TensorBoardLogger(f"{top}/logs", "", "run")
    saver = lightning.pytorch.callbacks.ModelCheckpoint(f"{top}/model", "{epoch:02}", save_top_k=-1)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        logger=logger, callbacks=[saver], max_epochs=EPOCHS, log_every_n_steps=1, **quiet
    )
    saved = sorted(os.listdir(f"{top}/model")) if os.path.isdir(f"{top}/model") else []
    last = next((f"{top}/model/{name}" for name in saved[::-1] if name.endswith(".ckpt")), None)
    trainer.fit(Module(), torch.utils.data.DataLoader(torch.ones(BATCHES)), ckpt_path=last)
    return "loss", range(EPOCHS * BATCHES)


TRAINERS = {
    "SummaryHook": (with_hook, "tensorflow"),
    "Keras": (with_keras, "keras"),
    "Lightning": (with_lightning, "lightning"),
}


def has_hole(train, is_ours, number, moment):
    """Returns whether the resumed curve lacks a step, or `None` if the checkpoint was torn."""
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as top:
        steps, results = context.Value("i", 0, lock=False), context.SimpleQueue()

        def on_step():
            steps.value += 1
            time.sleep(PAUSE_SECS)

        first = context.Process(target=train, args=(top, is_ours, on_step))
        first.start()
        while first.is_alive() and steps.value < int(moment):
            time.sleep(0.0005)
        time.sleep(moment % 1 * 5 * PAUSE_SECS)
        os.kill(first.pid, number)
        first.join()
        second = context.Process(target=lambda: results.put(train(top, is_ours, lambda: None)))
        second.start()
        second.join()
        if second.exitcode:
            return None
        tag, expected = results.get()
        (curve,) = ss.read(f"{top}/logs").curves(tag).values()
        return not set(expected) <= set(curve.steps.tolist())


def outcome(trainer, is_ours, number):
    train, _ = TRAINERS[trainer]
    moments = random.Random(0)
    holes = [
        has_hole(train, is_ours, number, moments.uniform(BATCHES, (EPOCHS - 2) * BATCHES))
        for _ in range(MOMENTS)
    ]
    resumed = [hole for hole in holes if hole is not None]
    return f"{sum(resumed)} of {len(resumed)}"


def print_rows(trainer):
    __import__(TRAINERS[trainer][1])
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    for number in (signal.SIGTERM, signal.SIGKILL):
        cells = [outcome(trainer, is_ours, number) for is_ours in (True, False)]
        print(f"| {trainer}, {number.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print_rows(sys.argv[1])
