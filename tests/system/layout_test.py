import ast

from absl.testing import absltest

import scoped_summary as ss
from scoped_summary import analysis
from tests import support

PACKAGE = support.ROOT / "scoped_summary"
LAYERS = [
    {"names", "errors", "splits"},
    {"events"},
    {"values"},
    {"kinds"},
    {"scopes"},
    {"writer", "reader"},
    {"graph"},
    {"analysis", "training"},
    {"loop", "stats", "testing", "keras", "torch", "adanet"},
    {"lightning"},
    {"report"},
    {"cli"},
    {"tab"},
    {"__init__", "__main__"},
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def place(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


class LayoutTest(support.TestCase):
    def test_imports_point_down(self):
        level = {name: index for index, layer in enumerate(LAYERS) for name in layer}
        level["__version__"] = -1
        for path in PACKAGE.rglob("*.py"):
            for name in imports(path):
                package, _, rest = name.partition(".")
                target = rest.partition(".")[0]
                if package == "scoped_summary" and target != place(path):
                    self.assertLess(level[target], level[place(path)], f"{path} imports {name}")

    def test_the_command_reads_as_a_user_would(self):
        allowed = (
            r"(__version__|names|errors|analysis|report|cli|reader\.([A-Z]|logs\.(Logs|read))"
            r"|writer\.writer\.draft_writer|values\.secrets|events\.filenames)"
        )
        for path in PACKAGE.glob("cli/*.py"):
            for name in imports(path):
                if name.startswith("scoped_summary."):
                    self.assertRegex(name, rf"^scoped_summary\.{allowed}", path)

    def test_what_draws_and_prints_takes_only_what_the_analysis_exports(self):
        prefix = "scoped_summary.analysis."
        for path in PACKAGE.rglob("*.py"):
            if place(path) in ("report", "cli", "tab"):
                used = {name.removeprefix(prefix) for name in imports(path) if prefix in name}
                self.assertContainsSubset(used, analysis.__all__, path)

    def test_only_the_graph_side_imports_tensorflow(self):
        importers = {
            place(path)
            for path in PACKAGE.rglob("*.py")
            if any(name.partition(".")[0] == "tensorflow" for name in imports(path))
        }
        self.assertEqual(importers, {"graph"})

    def test_writing_and_reading_load_no_framework(self):
        self.run_python("""
            import numpy as np
            from scoped_summary import loop, stats, testing, torch
            from scoped_summary.cli.main import main

            with ss.Writer(logdir, echo=True).run("a") as run:
                stats.metric(run, "loss", [1.0], 0)
                run.image("i", np.ones((2, 2)), 0)
                run.audio("a", [0.0], 0, sample_rate=8000)
                run.tensor("t", [1], 0)
                run.hparams({"x": 1})
            assert ss.read(logdir).tensors("a", "t") and main(["ls", logdir]) == 0
            assert not {"tensorflow", "torch", "jax", "keras", "fsspec"} & set(sys.modules)
        """)

    def test_without_tensorflow_its_names_say_what_to_install(self):
        self.run_python("""
            import unittest
            sys.modules["tensorflow"] = None
            for name in ("ScopedSummary", "_ScopedSummary", "SummaryHook", "is_chief", "adanet"):
                with unittest.TestCase().assertRaisesRegex(ImportError, "pip install tensorflow"):
                    getattr(ss, name)
        """)

    def test_every_exported_name_exists(self):
        for name in ss.__all__:
            self.assertIsNotNone(getattr(ss, name))
        self.assertIs(ss._ScopedSummary, ss.ScopedSummary)
        self.assertRaises(AttributeError, getattr, ss, "Missing")

    def test_every_suite_runs_as_a_script(self):
        # Without this ending, Bazel would report success while running nothing.
        for path in (support.ROOT / "tests").rglob("*_test.py"):
            text = path.read_text(encoding="utf-8")
            self.assertEndsWith(text, 'if __name__ == "__main__":\n    absltest.main()\n', path)


if __name__ == "__main__":
    absltest.main()
