"""Runs the command in this process."""

import contextlib
import io
import json

# Its first import may log, which is not the command's output.
import matplotlib.font_manager  # noqa: F401

from scoped_summary.cli.main import main
from tests import support


class TestCase(support.TestCase):
    def call(self, command, *arguments, status=0, logdir=None):
        out, self.errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(self.errors):
            try:
                returned = main([command, str(logdir or self.logdir), *map(str, arguments)])
            except SystemExit as exit:
                returned = exit.code
        self.assertEqual(returned, status, self.errors.getvalue())
        return out.getvalue()

    def json(self, *arguments, **options):
        return json.loads(self.call(*arguments, "--json", **options), parse_constant=self.fail)
