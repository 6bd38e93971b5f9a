"""The tab's routes, through TensorBoard's own plugin interface."""

import builtins
import html
import itertools
import math
import re
import shlex
import threading
import warnings

from absl.testing import absltest, parameterized
from tensorboard.plugins import base_plugin
from werkzeug import test

import scoped_summary as ss
from scoped_summary.tab import following, inquiring
from scoped_summary.tab.plugin import ComparePlugin
from tests import study_support, support

mock = absltest.mock


class TestCase(study_support.TestCase):
    def setUp(self):
        super().setUp()
        self.enter_context(mock.patch("scoped_summary.tab.app._POLL_MAX_AGE_SECS", 0))
        self.serve(self.logdir)

    def serve(self, logdir):
        self.apps = ComparePlugin(base_plugin.TBContext(logdir=str(logdir))).get_plugin_apps()

    def get(self, route, status=200, **query):
        response = test.Client(self.apps[f"/{route}"]).get(f"/{route}", query_string=query)
        self.assertEqual(response.status_code, status, response.data[:500])
        return response.json if response.is_json else response.data

    def view(self, **query):
        self.shown = support.wait_until(
            lambda: "is_reading" not in (view := self.get("view", **query)) and view
        )
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", self.shown["main"])).split())

    def grid(self, form="{}/seed={}"):
        for name, seed in itertools.product("ab", range(3)):
            values = self.curve(1 + (name == "b"))
            self.log(form.format(name, seed), values, score=-values, hparams={"width": ord(name)})


class VerdictTest(TestCase):
    def test_it_is_that_of_compare(self):
        self.grid()
        found = self.get("verdict", tag="loss", mode="min", over="seed", window=3, margin="1e-2")
        self.assertEqual(found, self.compare(over="seed", window=3, margin=0.01).to_dict())
        self.assertLen(self.get("verdict", tag="loss", mode="min")["candidates"], 6)

    def test_the_saved_study_applies(self):
        self.grid()
        ss.Study(self.logdir, over="seed").save("score", mode="max")
        self.assertEqual(self.get("verdict")["winner"], "a")
        self.assertEqual(self.get("verdict", mode="min")["winner"], "b")

    def test_logs_are_refreshed_once_they_are_two_seconds_old(self):
        self.grid()
        now = [0]
        self.enter_context(mock.patch.object(following.time, "monotonic", lambda: now[0]))
        counts = []
        for now[0] in (0, 1, 3):
            counts.append(len(self.get("verdict", tag="loss", mode="min")["candidates"]))
            self.log(f"new{now[0]}")
        self.assertEqual(counts, [6, 6, 8])

    @parameterized.parameters(
        ({"tag": "los"}, "Did you mean 'loss'"),
        ({"mode": "low"}, "'min' or 'max'"),
        ({"window": "x"}, "window"),
        ({"over": "fold"}, "No run has 'fold'"),
        ({"split": "../.."}, "logdir"),
        ({"saved": "/etc/passwd"}, "no parameter 'saved'"),
        ({"ignore": "(a+)+$"}, "no parameter 'ignore'"),
        ({"names": "{a}{b}"}, "no parameter 'names'"),
        ({"tag": "x" * 2000}, "at most 1 value"),
        ({"tag": ""}, "No scalar was named"),
    )
    def test_a_mistake_gets_400_and_a_message(self, query, phrase):
        self.grid()
        message = self.get("verdict", 400, **{"tag": "loss", "mode": "min"} | query)
        self.assertIn(phrase, message.decode())


class ViewTest(TestCase):
    def answer(self, text):
        return re.search(f'data-answer="(\\w+)">{text}', self.shown["main"])[1]

    def test_it_opens_on_what_the_logs_say(self):
        self.grid()
        self.assertRegex(self.view(tag="loss"), "differ only in seed are repeats.*'a' wins")
        self.assertIn("score", self.get("others", tag="loss")["html"])

    def test_questions_are_buttons_and_withhold_the_verdict(self):
        for task, name, seed in itertools.product(("MZ", "SW"), ("fox", "owl"), range(3)):
            self.log(f"{name}-{task}_S{seed}", self.curve(1 + 9 * (task == "SW") + (name == "owl")))
        self.assertNotRegex(self.view(), "wins|leads")
        self.assertIn("<svg", self.shown["main"])
        self.assertIn("still open", self.get("download", 400).decode())
        answers = [self.answer("Yes: S0")]
        self.view(answer=answers)
        answers.append(self.answer("Yes: MZ"))
        self.assertIn("Over 2 tasks: 'fox' wins", self.view(answer=answers))

    def test_a_column_of_the_names_can_be_the_repeat_or_the_task(self):
        for task, name, seed in itertools.product("xy", ("fox", "owl"), ("one", "two")):
            self.log(f"{task}/{name}/{seed}", self.curve(len(name) + ord(name[0])))
        text = self.view(across="folder_1", over="folder_3")
        self.assertRegex(text, "2 candidates on 2 tasks, each trained 2 times")
        self.assertIn("4 runs", self.view(across="false", over="folder_3", where="folder_1=x"))

    def test_the_command_and_the_saved_study_give_what_is_on_screen(self):
        self.grid()
        self.save("scoped-summary.yaml", "over: seed\nquestion: {tag: loss, mode: min, window: 5}")
        self.view(window=1, baseline="b")
        command, saved = map(html.unescape, re.findall("(?s)<pre>(.*?)</pre>", self.shown["main"]))
        expected = self.compare(window=1, baseline="b")
        self.assertIn(str(expected.table()), self.command(*shlex.split(command)[1:]))
        self.save("scoped-summary.yaml", saved)
        self.assertEqual(ss.compare(self.logdir), expected)

    def test_controls_narrow_and_switch_off_what_was_saved(self):
        self.grid()
        question = "{tag: loss, mode: min, at: 1, paired: true}"
        self.save(
            "scoped-summary.yaml", f"over: seed\nwhere: {{seed: {{'<': 2}}}}\nquestion: {question}"
        )
        self.assertRegex(self.view(where="width=97"), "2 runs.*at step 1|at step 1.*2 runs")
        self.assertIn("each trained once", self.view(over="false"))
        self.assertIn("at step 9", self.view(at="none"))

    def test_a_control_reads_no_file_and_a_quiet_poll_changes_nothing(self):
        self.grid()
        self.view(tag="loss")
        with (
            mock.patch("os.scandir", side_effect=AssertionError),
            mock.patch.object(builtins, "open", side_effect=AssertionError),
        ):
            self.assertIn("'b' wins", self.view(tag="score", mode="min", smooth=0.6, open="a"))
        self.assertEqual(self.get("poll")["version"], self.shown["version"])
        self.log("c/seed=0")
        self.assertNotEqual(self.get("poll")["version"], self.shown["version"])
        self.assertIn("7 runs", self.view(tag="loss"))

    def test_candidates_can_be_hidden_and_opened(self):
        self.grid()
        counts = []
        for query in ({}, {"hide": "a"}, {"open": "a"}):
            self.view(tag="loss", **query)
            counts.append(self.shown["main"].count('class="curve '))
        self.assertEqual(counts, [2, 1, 5])

    def test_text_stays_text_and_secrets_stay_masked(self):
        nasty = '"><img src=x onerror=alert(1)>'
        with ss.Writer(self.logdir, sanitize=False) as writer:
            for number in range(2):
                run = writer.run(f"{nasty}{number}")
                run.hparams({nasty: f"{nasty}{number}", "api_key": f"hunter{number}"})
                run.series(f"{nasty}loss", [2, number], [0, 1])
        query = {"over": "false", "mode": "min"}
        self.assertIn(nasty, self.view(**query))
        parts = [self.shown["main"], self.shown["controls"], self.get("others", **query)["html"]]
        self.assertNotRegex(" ".join(parts), "<img|hunter")

    @parameterized.parameters(
        ("html", b"<!DOCTYPE"),
        ("pdf", b"%PDF"),
        ("svg", b"<svg"),
        ("png", b"PNG"),
        ("tex", b"\\toprule"),
    )
    def test_downloads(self, form, mark):
        self.grid()
        before = sorted(self.top.rglob("*"))
        self.view(tag="loss")
        self.assertIn(mark, self.get("download", tag="loss", format=form))
        self.assertEqual(sorted(self.top.rglob("*")), before)


class TroubleTest(TestCase):
    def test_a_logdir_that_fills_up(self):
        self.assertIn("cannot be read", self.view())
        self.logdir.mkdir()
        self.get("poll")
        self.assertIn("no event files yet", self.view())
        self.log("a", [], hparams={"x": 1})
        self.get("poll")
        self.assertIn("No run has a scalar", self.view())
        self.log("a", [1, math.nan])
        self.get("poll")
        self.assertIn("no candidate has a finite loss", self.view())

    def test_logdir_spec(self):
        self.serve("")
        self.assertIn("--logdir_spec", self.view())

    def test_a_broken_saved_study_and_its_repair(self):
        self.grid()
        self.save("scoped-summary.yaml", "ovr: seed")
        self.assertIn("Did you mean 'over'", self.view())
        self.save("scoped-summary.yaml", "over: seed\nquestion: {tag: loss, mode: min}")
        self.get("poll")
        self.assertIn("'a' wins", self.view())

    def test_a_damaged_file(self):
        self.grid()
        (path,) = support.event_files(self.logdir / "a/seed=0")
        path.write_bytes(b"rubbish" + path.read_bytes())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.assertIn("7 damaged bytes", self.view(tag="loss"))

    def test_a_choice_that_does_not_work_leaves_the_controls(self):
        self.grid()
        self.assertIn("no candidate 'gone'", self.view(tag="loss", baseline="gone"))
        self.assertIn('name="baseline"', self.shown["controls"])

    def test_a_long_first_read_shows_its_progress(self):
        self.grid()
        has_begun, may_end = threading.Event(), threading.Event()

        def slow_read(logdir, progress):
            progress(1, 4)
            has_begun.set()
            may_end.wait(60)
            return ss.read(logdir)

        self.enter_context(mock.patch.object(following, "read", slow_read))
        self.get("view")
        has_begun.wait(60)
        self.assertIn("25%", self.get("view")["main"])
        may_end.set()
        self.assertIn("'a' wins", self.view(tag="loss"))

    def test_an_object_store(self):
        support.require("fsspec")
        with ss.Writer(url := f"memory://{self.top.name}/runs") as writer:
            for name, seed in itertools.product("ab", range(3)):
                writer.run(f"{name}/seed={seed}").scalar("loss", ord(name) + seed / 99, 0)
        ss.Study(url, over="seed").save("loss", mode="min")
        self.serve(url)
        self.assertRegex(self.view(), "Using the saved study.*'a' wins")

    def test_only_a_few_answers_are_remembered(self):
        self.grid()
        with mock.patch.object(
            inquiring.analysis, "answer", wraps=inquiring.analysis.answer
        ) as spy:
            for margin in (1, 1, *range(2, 30), 1):
                self.view(tag="loss", margin=margin)
        self.assertEqual(spy.call_count, 30)

    def test_loading_the_plugin_imports_next_to_nothing(self):
        self.run_python("""
            from scoped_summary.tab.plugin import ComparePlugin
            ComparePlugin(None).get_plugin_apps()
            heavy = {"scoped_summary.analysis", "scoped_summary.reader", "jinja2", "numpy", "yaml"}
            assert not heavy & set(sys.modules), heavy & set(sys.modules)
        """)


if __name__ == "__main__":
    absltest.main()
