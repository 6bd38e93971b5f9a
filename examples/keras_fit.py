"""Keras 3, on any backend: two models whose metrics and weights share their charts."""

import digits
import keras
from absl import app, flags

import scoped_summary as ss
from scoped_summary.keras import SummaryCallback

LOGDIR = flags.DEFINE_string("logdir", "runs/keras", "Where to log.")


def main(_: list[str]) -> None:
    keras.utils.set_random_seed(0)
    train, valid, _test = digits.load()
    with ss.Writer(LOGDIR.value) as writer:
        for width in (4, 64):
            model = keras.Sequential(
                [keras.layers.Dense(width, "relu"), keras.layers.Dense(digits.CLASSES, "softmax")]
            )
            model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
            callback = SummaryCallback(writer.run(f"width={width}"), histogram_epochs=1)
            model.fit(
                *train, validation_data=tuple(valid), epochs=5, callbacks=[callback], verbose=0
            )
    best = ss.read(LOGDIR.value).leaderboard("accuracy", mode="max", split="valid")[0]
    print(f"Highest accuracy: {best.run}, with {best.value:.1%}")


if __name__ == "__main__":
    app.run(main)
