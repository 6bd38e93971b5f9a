"""A PyTorch loop that logs at several intervals, and never imports TensorFlow.

A small network learns to predict the next sample of a tone, and is made to sing as it goes.
The tone's pitches are the pixel rows of handwritten digits.
"""

import copy

import digits
import numpy as np
import torch
from absl import app, flags

import scoped_summary as ss
from scoped_summary import stats
from scoped_summary.loop import Background, Every, Meter

LOGDIR = flags.DEFINE_string("logdir", "runs/pytorch", "Where to log.")
STEPS = flags.DEFINE_integer("steps", 1500, "Training steps.")

SAMPLE_RATE, CONTEXT = 8000, 32


def to_windows(split: digits.Split) -> torch.Tensor:
    """Plays each digit as a chord, with a partial for each row as loud as the row is dark."""
    loudness = split.images.reshape(-1, 8, 8).sum(axis=2)
    start = np.random.default_rng(0).integers(SAMPLE_RATE, size=(len(loudness), 1, 1))
    phases = 2 * np.pi * 220 * np.arange(1, 9)[:, None] * (start + np.arange(CONTEXT + 1))
    chords = (loudness[..., None] * np.sin(phases / SAMPLE_RATE)).sum(axis=1)
    return torch.tensor(chords / loudness.sum(axis=1, keepdims=True), dtype=torch.float32)


def loss_on(model: torch.nn.Module, windows: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.mse_loss(model(windows[:, :-1]), windows[:, -1:])


@torch.no_grad()
def sing(run: ss.Run, model: torch.nn.Module, opening: torch.Tensor, step: int) -> None:
    samples = opening.tolist()
    while len(samples) < SAMPLE_RATE // 4:
        samples.append(model(torch.tensor(samples[-CONTEXT:])).clamp(-1, 1).item())
    run.audio("song", samples, step, sample_rate=SAMPLE_RATE)


def main(_: list[str]) -> None:
    torch.manual_seed(0)
    train, valid, _test = map(to_windows, digits.load())
    model = torch.nn.Sequential(
        torch.nn.Linear(CONTEXT, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.002)

    with ss.Writer(LOGDIR.value, echo=True) as writer, Background(sing) as sing_aside:
        run = writer.run()
        meter = Meter(run)
        report, validate, inspect, listen = Every(100), Every(250), Every(500), Every(750)
        for step in range(STEPS.value + 1):
            loss = loss_on(model, train[torch.randint(len(train), [64])])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

            meter.add({"loss": loss})
            if report.due(step):
                meter.write(step)
            if validate.due(step):
                run.split("valid").scalar("loss", loss_on(model, valid), step)
            if inspect.due(step):
                stats.model(run, model.named_parameters(), step=step)
            if listen.due(step):
                sing_aside(run, copy.deepcopy(model), valid[0, :CONTEXT], step)


if __name__ == "__main__":
    app.run(main)
