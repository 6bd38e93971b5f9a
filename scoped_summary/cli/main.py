"""Parses the command line, and turns a user's mistakes into one line each."""

import contextlib
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence

from scoped_summary.analysis import UsageError
from scoped_summary.cli import flags
from scoped_summary.cli.output import complain
from scoped_summary.cli.spelling import as_flags
from scoped_summary.errors import NotFoundError, SummaryWarning


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command. Returns 0, 1 if `check` found something unreadable, or 2 for a mistake."""
    # One that was closed before we started is like a closed pipe.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    args = flags.parse(argv)
    args.argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A program that reads a pipe expects UTF-8, whatever the locale or the code page.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with _warnings_as_lines():
            # Each command loads only its own code, so that `rank` starts quickly.
            status: int = importlib.import_module(f"{__package__}.{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return flags.MISTAKE
    except UsageError as error:
        complain(error.caution.worded(as_flags))
        return flags.MISTAKE
    except (ImportError, NotFoundError, ValueError) as error:
        complain(str(error))
        return flags.MISTAKE
    return status


@contextlib.contextmanager
def _warnings_as_lines() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SummaryWarning)
        try:
            yield
        finally:
            for message in dict.fromkeys(str(each.message) for each in caught):
                if not message.startswith("Glyph"):  # `plot` has its own words for these.
                    complain(message)
