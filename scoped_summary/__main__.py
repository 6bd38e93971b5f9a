"""Runs the command as a program: `scoped-summary`, or `python -m scoped_summary`."""

import gc
import os
import sys


def run() -> int:
    """Runs the command in a process of its own, and returns its exit status."""
    # A command makes many objects that live to its end, and the collector's passes free nothing.
    gc.disable()
    # No command multiplies matrices, so starting threads for that would only take time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from scoped_summary.cli.main import main

    status = main()
    gc.freeze()  # Otherwise Python makes one more pass as it exits.
    return status


if __name__ == "__main__":
    sys.exit(run())
