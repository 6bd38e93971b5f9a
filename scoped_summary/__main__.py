"""Runs the command as `python -m scoped_summary`."""

import sys

from scoped_summary.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
