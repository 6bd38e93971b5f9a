"""The saved study, `words`, settings files and secrets."""

import itertools
import json
import time

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import study_support, support

FILE = "scoped-summary.yaml"
CLEAN = (
    "words: {env: [Maze, Swim-v2]}\nacross: env\nover: [seed]\nquestion:\n  tag: return\n  mode: "
    "max\n  margin: 0.01\n"
)


class SavedTest(study_support.TestCase):
    def setUp(self):
        super().setUp()
        for env, name, seed in itertools.product(("Maze", "Swim-v2"), ("a", "b_c"), range(3)):
            values = self.curve(len(name))
            self.log(f"{name}_{env}_seed{seed}_2024", values, tag="return", loss=-values)

    def verdict(self, *tag, **arguments):
        return ss.compare(self.logdir, *tag, **arguments)

    def test_nothing_more_is_needed_afterwards(self):
        study = ss.Study(self.logdir, words={"env": ["Maze", "Swim-v2"]}, across="env", over="seed")
        study.save("return", mode="max", window=2)
        self.assertEqual(self.verdict(), ss.compare(study, "return", mode="max", window=2))
        self.assertIn(FILE, str(self.verdict()))
        self.assertLen(ss.bands(self.logdir), 4)
        self.assertLen(ss.report.plot(self.logdir).axes, 2)
        for words in (
            ["rank"],
            ["report", "-o", self.top / "a.html"],
            ["aggregate", "-o", self.top / "m"],
        ):
            self.command(words[0], self.logdir, *words[1:])
            self.assertIn("Using the saved study", self.errors.getvalue())

    def test_the_sample_of_this_format(self):
        self.save(FILE, (support.ROOT / "tests/data/scoped-summary-0.4.yaml").read_bytes())
        self.log("old/a_Maze_seed0", tag="return")
        self.log("a_Maze_seed7_2024", tag="return")
        verdict = self.verdict()
        self.assertEqual((verdict.winner.name, len(verdict.winner.runs)), ("b_c", 6))
        self.assertEmpty(verdict.cautions)
        before = (self.logdir / FILE).read_bytes()
        ss.Study(self.logdir).save()
        self.assertEqual((self.logdir / FILE).read_bytes(), before)

    def test_an_argument_wins_even_at_its_default(self):
        self.save(FILE, "over: seed\nquestion: {tag: return, mode: max, window: 10}")
        first = self.verdict().candidates[0]
        self.assertNotEqual(self.verdict(window=1).candidates[0].mean, first.mean)
        self.assertEqual(self.verdict("return").candidates[0].mean, first.mean)
        self.assertLen(self.verdict(over=None).candidates, 12)
        self.assertLen(
            ss.compare(ss.Study(self.logdir, saved=False), "loss", mode="min").candidates, 12
        )
        rows = self.command("rank", self.logdir, "loss", "--min", "--no-saved", "--json")
        self.assertLen(json.loads(rows), 12)

    def test_the_question_is_only_for_its_own_tag(self):
        self.save(FILE, "over: seed\nquestion: {tag: return, mode: max}")
        self.assertRaisesRegex(ValueError, "needs a direction", self.verdict, "loss")
        self.assertLen(self.verdict("loss", mode="min").candidates, 4)

    def test_it_can_be_saved_before_any_run_exists(self):
        self.logdir = self.top / "new/runs"
        ss.Study(self.logdir, over="seed").save("loss", mode="min")
        self.seeds(a=[1, 1.1], b=[5, 5.1])
        self.assertEqual(self.verdict().winner.name, "a")

    def test_a_file_elsewhere(self):
        saved = self.top / "mine.yaml"
        self.command("study", self.logdir, "return", "--one-task", "--saved", saved, "--save")
        self.assertFalse((self.logdir / FILE).exists())
        self.assertIn("could be best", self.command("rank", self.logdir, "--saved", saved))

    @parameterized.parameters(
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# Mine.\n---\n{CLEAN}\n\n".replace("env\n", "env  # The task.\n").encode(),
        CLEAN.replace("0.01", "1e-2").replace("[seed]", "seed").encode(),
    )
    def test_as_people_type_it(self, text):
        self.save(FILE, CLEAN)
        expected = self.verdict()
        self.save(FILE, text)
        self.assertEqual((self.verdict(), expected.margin), (expected, 0.01))

    @parameterized.parameters(
        ("acros: env", "Did you mean 'across'"),
        ("tag: return", "belongs under 'question'"),
        ("over: seed\nover: fold", "'over' twice"),
        ("over: [seed", "not YAML"),
        ("- seed", "name: value"),
        ("names: {m}_{s}", "not YAML"),
        ("a: &a [1]\nb: *a", "alias"),
        ("question: {window: many}", "window"),
        ("by_file: perhaps", "true or false"),
        ("ignore: '('", "regular expression"),
        ("ignore: '(a{9999}){9999}'", "too large"),
        ("over: " + "[" * 9999, "too deeply"),
        ("#" * 300_000, "the limit is"),
        (b"\xff\x00\x01", "not YAML"),
    )
    def test_a_mistake_is_named(self, text, cause):
        self.save(FILE, text)
        self.assertRaisesRegex(ValueError, f"{FILE}.*{cause}", self.verdict, "return", mode="max")

    def test_no_pattern_hangs_a_reader(self):
        self.log("a" * 60, tag="return")
        self.save(FILE, "ignore: '(a|aa)+(?<=b)c'")
        started = time.monotonic()
        self.assertRaisesRegex(ValueError, "takes too long", self.verdict, "return", mode="max")
        self.assertLess(time.monotonic() - started, 60)

    def test_a_function_cannot_be_saved(self):
        study = ss.Study(self.logdir)
        self.assertRaisesRegex(ValueError, "function", study.save, "loss", mode="min", by=len)
        self.assertFalse((self.logdir / FILE).exists())

    def test_a_word_that_no_run_has_is_named(self):
        self.save(FILE, CLEAN.replace("Maze,", "Maze, Mace,"))
        self.assertIn("'Mace'", self.verdict().cautions[0])
        self.save(FILE, CLEAN.replace("Maze, Swim-v2", "Mace"))
        self.assertRaisesRegex(ValueError, "'Mace'", self.verdict)


class FieldsTest(study_support.TestCase):
    def fields(self, **arguments):
        frame = ss.Study(self.logdir, **arguments).to_pandas().set_index("run")
        return {
            run: row.dropna().to_dict() for run, row in frame.drop(columns="candidate").iterrows()
        }

    def test_the_longest_word_between_separators_wins(self):
        for run in ("a_mnist", "a_fashion_mnist/x", "a_mnist2"):
            self.log(run)
        self.assertEqual(
            self.fields(words={"data": ["mnist", "fashion_mnist"]}),
            {
                "a_mnist": {"data": "mnist"},
                "a_fashion_mnist/x": {"data": "fashion_mnist"},
                "a_mnist2": {},
            },
        )

    def test_the_nearest_settings_file_wins_key_by_key(self):
        self.log("all/lr=2/a")
        self.save("config.json", '{"lr": 1, "depth": 1, "width": 1}')
        self.save("all/opt.yml", "depth: 2")
        self.save("all/lr=2/a/.hydra/config.yaml", "width: 3\nhalf: ${width}\nhome: ${oc.env:HOME}")
        self.save("all/lr=2/a/results.json", '{"depth": 9}')
        expected = {"lr": 2, "depth": 2, "width": 3, "half": 3, "home": "${oc.env:HOME}"}
        self.assertEqual(self.fields(), {"all/lr=2/a": expected})

    def test_times_and_own_paths_set_no_candidates_apart(self):
        for number, (model, seed) in enumerate(itertools.product(("bert", "gpt"), range(2))):
            settings = {
                "pretrained": f"ckpt/{model}",
                "seed": seed,
                "started": f"2024-01-0{number + 1} 10:00:00",
                "out": f"/data/v{number}/weights",
                "cache": f"/tmp/job{number + 70}",
            }
            self.log(f"v{number}", hparams=settings)
        self.assertCountEqual(
            self.groups(over="seed"), ["pretrained=ckpt/bert", "pretrained=ckpt/gpt"]
        )

    def test_secrets_are_masked_wherever_they_are_shown(self):
        for number, (size, seed) in enumerate(itertools.product((512, 1024), range(2))):
            secret = f"hunter{number}"
            settings = {"api_key": secret, "hf_token": secret, "db": {"password": secret}}
            settings |= {"url": f"sql://me:{secret}@db", "max_tokens": size, "pad_token": "<pad>"}
            with ss.Writer(self.logdir).run(f"v{number}") as run:
                run.hparams(settings | {"seed": seed})
                run.scalar("loss", number, 0)
        self.assertCountEqual(self.groups(over="seed"), ["max_tokens=512", "max_tokens=1024"])
        self.command("report", self.logdir, "loss", "--min", "-o", self.top / "page.html")
        self.command("aggregate", self.logdir, "--over", "seed", "-o", self.top / "means")
        shown = [
            self.command("study", self.logdir, "--json"),
            self.command("export", self.logdir, "--hparams"),
            self.rank("loss", "--columns", "api_key,url"),
            *(self.rank("loss", "--format", form) for form in ("json", "csv")),
            self.rank("loss", "--json"),
            str(self.fields()),
            (self.top / "page.html").read_text("utf-8"),
            *(str(path.read_bytes()) for path in support.event_files(self.top / "means")),
        ]
        for text in shown:
            self.assertNotIn("hunter", text)
        self.assertIn("<pad>", shown[1])
        self.assertEqual(ss.read(self.logdir).hparams("v0")["api_key"], "hunter0")


if __name__ == "__main__":
    absltest.main()
