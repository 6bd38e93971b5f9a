"""What a release made public may only grow. Never rewrite tests/data/api-*.json."""

import importlib.util
import inspect
import json

from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary.analysis.arguments import Layout, Question
from scoped_summary.cli import flags
from scoped_summary.cli.spelling import DENIALS
from tests import support, tf_support
from tests.system import surface

RELEASES = sorted(path.name for path in support.ROOT.glob("tests/data/api-*.json"))
FRAMEWORKS = {"scoped_summary.lightning": "lightning"}
# The changelog has the upgrade step for each.
CHANGED_DEFAULTS = {("scoped_summary.report.plot", "KEYWORD_ONLY smooth")}


def released(name, section):
    return json.loads((support.ROOT / "tests/data" / name).read_text(encoding="utf-8"))[section]


def defaults(parameters):
    return dict(each.partition("=")[::2] for each in parameters)


def positional(parameters):
    return [each for each in parameters if each.startswith("POSITIONAL")]


class ApiTest(tf_support.TestCase):
    @parameterized.parameters(RELEASES)
    def test_names_and_signatures(self, release):
        now = surface.names()
        absent = tuple(
            key for key, need in FRAMEWORKS.items() if not importlib.util.find_spec(need)
        )
        for name, before in released(release, "names").items():
            if name.startswith(absent):
                continue
            self.assertIn(name, now)
            if before is None or name.endswith("unpacks to"):
                self.assertEqual(now[name], before, name)
                continue
            before, after = defaults(before), defaults(now[name])
            before.pop("POSITIONAL_OR_KEYWORD _basis", None)
            self.assertContainsSubset(before, after, name)
            self.assertSequenceStartsWith(positional(before), positional(after), name)
            for parameter, default in after.items():
                if parameter not in before:
                    self.assertTrue(default or "VAR_" in parameter, f"{name} needs {parameter}")
                elif before[parameter] and (name, parameter) not in CHANGED_DEFAULTS:
                    self.assertEqual(default, before[parameter], f"{parameter} of {name}")

    @parameterized.parameters(RELEASES)
    def test_commands_and_flags(self, release):
        now, before = surface.flags(), released(release, "flags")
        for flag, described in before.items():
            self.assertIn(flag, now)
            self.assertContainsSubset(described.pop("choices", ()), now[flag].pop("choices", ()))
            names = described.pop("names", [])
            self.assertEqual(now[flag].pop("names", [])[: len(names)], names, flag)
            self.assertEqual(now[flag], described, flag)
        for flag in now.keys() - before.keys():
            if f"{flag.split(' ')[0]} positionals" in before:
                self.assertFalse(now[flag]["required"], flag)

    def test_the_commands_have_a_flag_for_each_argument_and_the_same_defaults(self):
        def keywords(function):
            found = inspect.signature(function).parameters.values()
            return {each.name: each.default for each in found if each.kind is each.KEYWORD_ONLY}

        study = keywords(ss.Study).keys() | keywords(ss.read).keys() - {"tags", "progress"}
        own = {"help", "logdir", "tag", "output", "time", *(f"denies_{name}" for name in DENIALS)}
        for command, python, more in (
            ("study", keywords(ss.compare), {"save", "decline", "json"}),
            ("rank", keywords(ss.compare), {"top", "columns", "format", "json", "command"}),
            ("plot", keywords(ss.report.plot), set()),
            ("report", keywords(ss.compare) | keywords(ss.report.plot), {"columns"}),
        ):
            found = {action.dest for action in surface.parsers()[command]._actions}
            expected = (study | python.keys() | more) - ({"size"} if command == "report" else set())
            self.assertEqual(found - own, expected - own, command)
        self.assertEqual(Layout.of(keywords(ss.Study)), Layout())
        for function in (ss.compare, ss.report.plot):
            given = Question.of(keywords(function) | {"tag": "t", "mode": "min"})
            self.assertEqual(given, Question.of(vars(flags.parse(["rank", ".", "t", "--min"]))))


if __name__ == "__main__":
    absltest.main()
