"""What a release made public may only grow. Never rewrite tests/data/api-*.json."""

import importlib.util
import json

from absl.testing import absltest, parameterized

from tests import support, tf_support
from tests.system import surface

RELEASES = sorted(path.name for path in support.ROOT.glob("tests/data/api-*.json"))
FRAMEWORKS = {"scoped_summary.lightning": "lightning"}


def released(name, section):
    return json.loads((support.ROOT / "tests/data" / name).read_text(encoding="utf-8"))[section]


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
            self.assertContainsSubset(before, now[name], name)
            self.assertSequenceStartsWith(positional(before), positional(now[name]), name)
            for added in set(now[name]) - set(before):
                self.assertRegex(added, "=|^VAR_", f"{name} needs a new argument")

    @parameterized.parameters(RELEASES)
    def test_commands_and_flags(self, release):
        now, before = surface.flags(), released(release, "flags")
        for flag, described in before.items():
            self.assertIn(flag, now)
            self.assertContainsSubset(described.pop("choices", ()), now[flag].pop("choices", ()))
            self.assertEqual(now[flag], described, flag)
        for flag in now.keys() - before.keys():
            if f"{flag.split(' ')[0]} positionals" in before:
                self.assertFalse(now[flag]["required"], flag)


if __name__ == "__main__":
    absltest.main()
