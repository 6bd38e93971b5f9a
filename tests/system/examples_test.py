import re
import subprocess
import sys

from absl.testing import absltest

import scoped_summary as ss
from tests import support


@support.slow
class ExamplesTest(support.TestCase):
    def command(self, name, *flags):
        return [sys.executable, support.ROOT / "examples" / name, f"--logdir={self.logdir}", *flags]

    def test_ensemble_search(self):
        output = self.execute(self.command("ensemble_search.py", "--steps=150", "--seeds=2")).stdout
        logs = ss.read(self.logdir)
        verdict = ss.compare(logs, "loss", mode="min", split="valid", over="seed", margin=0.03)
        self.assertLen(verdict.candidates, 9)
        self.assertLess(verdict.candidates[0].mean, 0.25)
        names = [each.name for each in verdict.candidates]
        self.assertEqual(re.findall(r"(round\d/\S+) +2 ", output), names)
        self.assertRegex(output, rf"accuracy \(test\)(?s:.*){re.escape(verdict.sentence)}")
        self.assertIn(f"tensorboard --logdir {self.logdir}", output)
        self.assertLen(logs.leaderboard("loss", mode="min"), 9 * 2 * 3)
        self.assertEqual(set(ss.Study(logs).to_pandas()["status"]), {"done"})
        self.assertIn("open the Compare tab", output.splitlines()[-2])
        self.assertEqual(ss.compare(self.logdir).sentence, verdict.sentence)
        self.assertIn("mixture_weight/member2", logs.tags("round2/ensemble+dnn_32/seed=0/train"))
        self.assertEqual(logs.tags("round2/dnn_32/seed=1/train")["hidden1/kernel"], "histogram")
        self.assertEqual(logs.tags("round1/linear/seed=0/valid")["misclassified/image/0"], "image")

    def test_race(self):
        output = self.execute(self.command("race.py")).stdout
        used, fixed = map(int, re.search(r"took (\d+) runs.*take (\d+)", output).groups())
        self.assertLen(ss.read(self.logdir).runs, used)
        self.assertBetween(used, 31, fixed - 1)
        self.assertRegex(output, "(?m)^Take 'width=64")

    def test_confirm_search(self):
        output = self.execute(self.command("confirm_search.py")).stdout
        self.assertRegex(output, "(?s)Run 3 more repeats.*Only the fresh repeats.*\nTake 'trial")
        self.assertTrue(ss.compare(self.logdir).is_settled)

    def test_resumable_loop_killed_midway(self):
        command = self.command("resumable_loop.py")
        first = self.start(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        next(line for line in first.stdout if line.startswith("epoch 3:"))
        first.kill()
        self.assertEqual(first.wait(), -9)
        epochs = list(map(int, re.findall(r"^epoch (\d+)", self.execute(command).stdout, re.M)))
        self.assertGreater(epochs[0], 3)
        self.assertLess(epochs[-1], 60, "It stops early.")

        logs = ss.read(self.logdir)
        for run, tag in (
            ("train", "activation/hidden/ratio"),
            ("valid", "loss"),
            ("test", "accuracy"),
        ):
            self.assertEqual(logs.scalars(run, tag).steps.tolist(), list(range(1, epochs[-1] + 1)))
        self.assertEqual(
            logs.scalars(".", "best_loss").values[-1], logs.scalars("valid", "loss").values.min()
        )
        rates = logs.scalars(".", "learning_rate").values
        self.assertEqual(set(rates[1:] / rates[:-1]), {0.5, 1})
        self.assertTrue(any(event.graph_def for event in support.events(self.logdir)))

    def test_pytorch_loop(self):
        support.require("torch")
        python, *arguments = self.command("pytorch_loop.py", "--steps=500")
        imported = self.execute([python, "-X", "importtime", *arguments]).stderr
        self.assertRegex(imported, r"\| +torch\n")
        self.assertNotRegex(imported, r"\| +tensorflow\n")
        logs = ss.read(self.logdir)
        loss = logs.scalars("valid", "loss")
        self.assertEqual(loss.steps.tolist(), [0, 250, 500])
        self.assertLess(loss.values[-1], loss.values[0] / 10)
        self.assertLen(logs.scalars(".", "loss"), 6)
        self.assertLen(logs.histograms(".", "gradient/0/weight"), 2)
        self.assertLen(logs.audio(".", "song/audio/0")[0].value.to_array(), 2000)

    def test_jax_ensemble(self):
        support.require("jax")
        python, *arguments = self.command("jax_ensemble.py")
        result = self.execute([python, "-X", "importtime", *arguments])
        self.assertNotRegex(result.stderr, r"\| +tensorflow\n")
        self.assertIn("'width=32, rate=0.5' wins", result.stdout)
        self.assertLen(ss.read(self.logdir).curves("hidden/active"), 3 * 5 * 2)

    def test_tf2_loop(self):
        self.assertIn("rate=1.0", self.execute(self.command("tf2_loop.py")).stdout)
        self.assertEqual(
            ss.read(self.logdir).tags("rate=0.3"), {"kernel": "histogram", "loss": "scalar"}
        )

    def test_keras_fit(self):
        self.assertIn("width=64", self.execute(self.command("keras_fit.py")).stdout)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.tags("width=4"), logs.tags("width=64"))

    def test_parallel_search(self):
        output = self.execute(self.command("parallel_search.py")).stdout
        self.assertRegex(output, "(?s)'killed' lost its worker.*Caution: 'killed' did not finish")
        standings = ss.read(self.logdir).leaderboard("loss", mode="min", split="valid")
        self.assertEqual(
            [(each.run, each.step) for each in standings],
            [("fast", 30), ("steady", 30), ("killed", 5), ("slow", 30), ("diverges", 30)],
        )


if __name__ == "__main__":
    absltest.main()
