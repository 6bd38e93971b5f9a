"""Logdirs as the real writers leave them: many files, uneven rates, and text among scalars."""

import random

import tensorboardX
import tensorflow as tf
from tensorboard.plugins.hparams import summary_v2 as hp
from torch.utils.tensorboard import SummaryWriter, summary

SETTINGS = {f"setting_{index}": index / 7 for index in range(15)}


def stable_baselines(folder):
    """30 runs. Each rollout logs 12 tags, and every fifth logs 2 more."""
    tags = ["rollout/ep_len_mean", "rollout/ep_rew_mean", "time/fps", "train/approx_kl"]
    tags += ["train/clip_fraction", "train/clip_range", "train/entropy_loss", "train/loss"]
    tags += ["train/explained_variance", "train/learning_rate", "train/value_loss", "train/std"]
    for run in range(30):
        with SummaryWriter(f"{folder}/PPO_{run}", max_queue=10_000) as writer:
            for rollout in range(1, 501):
                more = ["eval/mean_ep_length", "eval/mean_reward"] if rollout % 5 == 0 else []
                for tag in tags + more:
                    writer.add_scalar(tag, random.random(), 2048 * rollout)


def lightning(folder):
    """20 runs with hyperparameters, 2 tags at 5,000 steps and 5 at each of 100 epochs."""
    per_epoch = ["val_loss", "val_acc", "train_loss_epoch", "train_acc_epoch", "lr-Adam"]
    for run in range(20):
        with SummaryWriter(f"{folder}/version_{run}", max_queue=10_000) as writer:
            for record in summary.hparams({**SETTINGS, "seed": run}, {"hp_metric": -1}):
                writer.file_writer.add_summary(record)
            writer.add_scalar("hp_metric", -1, 0)
            for number in range(1, 5001):
                for tag in ["train_loss_step", "epoch", *(per_epoch if number % 50 == 0 else ())]:
                    writer.add_scalar(tag, random.random(), 50 * number - 1)


def keras(folder):
    """25 runs as Keras's callback logs 100 epochs, with the model's text and hyperparameters."""
    tags = {
        "train": ["epoch_loss", "epoch_accuracy", "epoch_learning_rate"],
        "validation": ["epoch_loss", "epoch_accuracy", "evaluation_loss_vs_iterations"],
    }
    for run in range(25):
        for split, names in tags.items():
            writer = tf.summary.create_file_writer(f"{folder}/run{run}/{split}")
            with writer.as_default():
                if split == "train":
                    hp.hparams({**SETTINGS, "seed": run})
                    tf.summary.text("model", "Dense " * 500, 0)
                for epoch in range(100):
                    for tag in names:
                        tf.summary.scalar(
                            tag, random.random(), epoch * (469 if "_vs_" in tag else 1)
                        )
            writer.close()


def ray(folder):
    """20 trials of 100 tags at 200 steps, through tensorboardX, with hyperparameters at the end."""
    groups = ["info/learner/default_policy/learner_stats", "sampler_perf", "timers", "counters"]
    tags = [f"ray/tune/{groups[i % 4]}/{'mean_' * (i % 5)}value_{i}" for i in range(100)]
    for run in range(20):
        with tensorboardX.SummaryWriter(f"{folder}/trial_{run}", max_queue=10_000) as writer:
            for number in range(1, 201):
                for tag in tags:
                    writer.add_scalar(tag, random.random(), 4000 * number)
            for record in tensorboardX.summary.hparams(SETTINGS, dict.fromkeys(tags, 0.0)):
                writer.file_writer.add_summary(record)


def clean_rl(folder):
    """50 short runs, with their settings as text and episodes that end at uneven steps."""
    losses = ["losses/value_loss", "losses/policy_loss", "losses/entropy", "charts/SPS"]
    for run in range(50):
        with SummaryWriter(f"{folder}/ppo__{run}", max_queue=10_000) as writer:
            rows = "\n".join(f"|{key}|{value}|" for key, value in SETTINGS.items())
            writer.add_text("hyperparameters", f"|param|value|\n|-|-|\n{rows}")
            step = 0
            for episode in range(400):
                step += random.randrange(10, 500)
                more = losses if episode % 4 == 0 else []
                for tag in ["charts/episodic_return", "charts/episodic_length", *more]:
                    writer.add_scalar(tag, random.random(), step)


WRITERS = [stable_baselines, lightning, keras, ray, clean_rl]
