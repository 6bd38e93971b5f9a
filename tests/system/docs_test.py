"""Runs the Python and the `scoped-summary` commands that the README and docs/ show.

A page's blocks run in order, in one empty folder. One that starts with its imports must work alone,
so it gets a new namespace. A tab's block is indented, and goes on from the text above it.
"""

import contextlib
import dataclasses
import doctest
import inspect
import io
import os
import pkgutil
import re
import shlex
import sys
from unittest import mock

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary.cli.main import main
from tests import support, tf_support
from tests.system import surface

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(support.ROOT.glob("docs/*.md")))]
IMPORT = re.compile(rf"^(?:import|from) ({'|'.join(support.FRAMEWORKS)})\b", re.M)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


class DocsTest(tf_support.TestCase):
    @parameterized.parameters(*PAGES)
    def test_page(self, page):
        path = support.ROOT / page
        text = path.read_text(encoding="utf-8")
        for target in LINK.findall(text):
            self.assertTrue((path.parent / target).exists(), f"{page} links to {target}")
        self.run_blocks(support.code_blocks(text, tab="Graph mode"))

    @parameterized.parameters("TensorFlow 2", "PyTorch")
    def test_the_tutorial_in_another_framework(self, tab):
        text = (support.ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        self.run_blocks(support.code_blocks(text, tab))

    def run_blocks(self, blocks):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.top)
        self.enter_context(mock.patch.dict(os.environ, COLUMNS="100"))
        namespace, printed = {}, ""
        for number, (language, code, is_in_tab) in enumerate(blocks):
            if language == "python":
                if code.startswith(("import ", "from ")) and not is_in_tab:
                    namespace = {"__name__": "page"}
                for package in IMPORT.findall(code):
                    support.require(package)
                # AutoGraph reads a function's source from its file.
                (source := self.top / f"block{number}.py").write_text(code, encoding="utf-8")
                printed = self.output_of(exec, compile(code, source, "exec"), namespace)
            elif language == "text":
                self.assertEqual(printed, code)
            elif language == "console":
                for command, shown in re.findall(
                    r"^\$ scoped-summary (.*)\n((?:[^$].*\n)*)", code, re.M
                ):
                    self.assertEqual(self.output_of(main, shlex.split(command)), shown)

    @parameterized.parameters(
        name
        for name in ss.__all__
        if name[0].isupper() and name not in ("Band", "Candidate", "Difference", "SummaryWarning")
    )
    def test_a_class_has_an_example_that_runs(self, name):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.top)
        namespace = {"ss": ss, "tf": tf, "np": np}
        example = doctest.DocTestParser().get_doctest(
            getattr(ss, name).__doc__, namespace, name, "", 0
        )
        failed, attempted = doctest.DocTestRunner().run(example, out=self.fail)
        self.assertEqual((failed, bool(attempted)), (0, True))

    def output_of(self, function, *arguments):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            self.assertFalse(function(*arguments))
        return output.getvalue()

    def test_every_public_name_has_an_entry(self):
        entries = re.findall("^::: (.*)", (support.ROOT / "docs/api.md").read_text(), re.M)
        public = {name for name in surface.names() if name.count(".") == 1}
        public |= {
            name
            for name in surface.names()
            if name.count(".") == 2 and name.split(".")[1] in surface.SUBMODULES
        }
        aliases = {name for name in public if name.endswith(("._ScopedSummary", "reader.read"))}
        missing = public - {*entries, *aliases, "scoped_summary.reader.Logs"}
        self.assertEmpty([name for name in missing if " " not in name])

    def test_the_commands_reference_is_up_to_date(self):
        made = self.execute([sys.executable, support.ROOT / "tools/command_reference.py"]).stdout
        self.assertEqual(made, (support.ROOT / "docs/command.md").read_text(encoding="utf-8"))

    def test_every_public_argument_is_described(self):
        # Frameworks call these, and users do not.
        called_back = re.compile(r"(SummaryHook|SummaryCallback|SummaryLogger)\.(?!__init__)")
        for name, parameters in surface.names().items():
            if not parameters or " " in name or called_back.search(name):
                continue
            owner = pkgutil.resolve_name(name.removesuffix(".__init__"))
            if dataclasses.is_dataclass(owner) or name.endswith(("__exit__", "__call__")):
                continue
            for parameter in {re.split("[ =]", each)[1] for each in parameters} - {"self"}:
                self.assertRegex(inspect.getdoc(owner), rf"\n +\**{parameter}: ", name)

    def test_the_readme_lists_every_page(self):
        readme = (support.ROOT / "README.md").read_text(encoding="utf-8")
        self.assertContainsSubset(PAGES[1:], LINK.findall(readme))


if __name__ == "__main__":
    absltest.main()
