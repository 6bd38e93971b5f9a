"""Side files, a run for each file, and the statuses that other tools record too early."""

import time

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import study_support, support

CLEAN = {"lr": 1e-5, "net/depth": 3, "name": "é"}
YAML = "lr: 1.0e-05\nnet:\n  depth: 3\nname: é\n"


class SideFilesTest(study_support.TestCase):
    def settings(self, text, path="hparams.yaml"):
        self.log("a/deep")
        self.save(f"a/{path}", text)
        logs = ss.read(self.logdir)
        self.assertEqual((logs.runs, logs.hparams("a/deep")), (["a/deep"], {}))
        return logs.hparams("a/deep", inherit=True)

    @parameterized.parameters(
        (YAML, "args.yaml"),
        (YAML, ".hydra/config.yaml"),
        (YAML.replace("\n", "\r\n").encode("utf-8-sig"), "hparams.yaml"),
        (YAML.encode("utf-16"), "hparams.yaml"),
        (YAML.replace("1.0e-05", "1e-5"), "hparams.yaml"),
        ("!!python/object:argparse.Namespace\n" + YAML, "hparams.yaml"),
        ("<<: &base {lr: 1.0e-05, name: x}\nnet: {depth: 3}\nname: é", "hparams.yaml"),
        ('{"lr": 1e-5, "net": {"depth": 3.0}, "name": "é"}'.encode("utf-8-sig"), "params.json"),
    )
    def test_as_people_save_them(self, text, path):
        self.assertEqual(self.settings(text, path), CLEAN)

    def test_a_tag_becomes_text_and_nothing_is_constructed(self):
        marker = self.top / "made"
        text = "a: !!python/name:torch.optim.Adam ''\nb: !!python/tuple [1, 2]\non: 2024-13-45\n"
        text += f"c: !!python/object/apply:os.mkdir [{marker}]\nd:"
        expected = {
            "a": "python/name:torch.optim.Adam",
            "b": "[1, 2]",
            "on": "2024-13-45",
            "d": "None",
        }
        self.assertEqual(
            self.settings(text), expected | {"c": f"python/object/apply:os.mkdir ['{marker}']"}
        )
        self.assertFalse(marker.exists())

    def test_one_with_no_settings(self):
        self.assertEqual(self.settings("{}\n"), {})

    @parameterized.parameters("hparams.yaml", "params.json")
    def test_an_empty_one_is_told_of(self, path):
        with self.assertWarnsOnce(f"{path}.*it is empty"):
            self.assertEqual(self.settings("", path), {})

    @parameterized.named_parameters(
        ("half_written_json", '{"lr": 0.', "params.json"),
        ("half_written_yaml", "a: [1, 2", "hparams.yaml"),
        ("no_mapping", "- 1", "hparams.yaml"),
        ("bad_number", "a: !!int x", "hparams.yaml"),
        ("empty_number", "a: !!float ''", "hparams.yaml"),
        ("not_text", b"a: \xff\xfe", "hparams.yaml"),
        ("holds_itself", "a: &a [*a]", "hparams.yaml"),
        ("deep_yaml", "a: " + "[" * 100_000, "hparams.yaml"),
        ("deep_json", "[" * 100_000, "params.json"),
        ("large", "a: " + "x" * (1 << 20), "hparams.yaml"),
        (
            "expands",
            "k0: &k0 x\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(12)),
            "hparams.yaml",
        ),
    )
    def test_one_that_cannot_be_read_costs_a_warning(self, text, path):
        with self.assertWarnsOnce(f"a/{path} are left out"):
            self.assertEqual(self.settings(text, path), {})

    def test_the_events_come_first_and_a_file_is_parsed_on_demand(self):
        self.log("a", hparams={"x": 1})
        self.save("a/hparams.yaml", "[broken")
        self.assertEqual(ss.read(self.logdir).hparams("a", inherit=True), {"x": 1})

    def test_refresh_follows_them(self):
        self.log("a")
        logs = ss.read(self.logdir)
        for text, expected in (("x: 1", {"x": 1}), ("x: 22", {"x": 22})):
            self.save("a/hparams.yaml", text)
            self.assertEqual((logs.refresh(), logs.hparams("a", inherit=True)), (True, expected))
        self.assertFalse(logs.refresh())


class ByFileTest(study_support.TestCase):
    def test_files_are_numbered_by_their_first_wall_time(self):
        for value in (1, 2):
            self.log("a", value, hparams={"lr": value})
            self.log("a/valid", 10 * value)
        first, _ = support.event_files(self.logdir / "a")
        first.rename(first.with_name("z.tfevents"))
        logs = ss.read(self.logdir, by_file=True)
        self.assertEqual(logs.runs, ["a/file=0", "a/file=1", "a/valid/file=0", "a/valid/file=1"])
        self.assertEqual(
            logs.leaderboard("loss", mode="min", split="valid"),
            [("a/file=0", 10, 0, {"lr": 1}), ("a/file=1", 20, 0, {"lr": 2})],
        )
        self.assertEqual(
            self.groups(by_file=True, over="file", split="valid"), {"a": ["a/file=0", "a/file=1"]}
        )
        self.log("a", 3)
        self.assertEqual((logs.refresh(), logs.scalars("a/file=2", "loss").values), (True, [3]))


class StatusTest(support.TestCase):
    def add_hparams_first(self, rate):
        """As accelerate does, with no metrics."""
        writer = support.require("tensorboardX").SummaryWriter(str(self.logdir / "a"))
        writer.add_hparams({"lr": rate}, {})
        time.sleep(0.01)
        writer.add_scalar("loss", 1, int(rate))
        writer.close()

    def test_a_success_before_training_is_no_status(self):
        self.add_hparams_first(1)
        self.assertIsNone(ss.read(self.logdir, tags=[]).status("a"))

    def test_a_resumed_run_has_its_latest_hyperparameters(self):
        for rate in (1, 2):
            self.add_hparams_first(rate)
        verdict = ss.compare(self.logdir, "loss", mode="min")
        self.assertEqual((verdict.candidates[0].hparams, verdict.cautions), ({"lr": 2}, []))


if __name__ == "__main__":
    absltest.main()
