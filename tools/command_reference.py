"""Prints the command's reference from its parser: `make docs` saves it as docs/command.md."""

import argparse

from scoped_summary.analysis.tables import markdown_text
from scoped_summary.cli import flags

INTRODUCTION = """# The command

<!-- Made by tools/command_reference.py. Edit the parser, and run `make docs`. -->

`scoped-summary` exits with 0, or 1 if `check` found something unreadable, or 2 after a mistake.
Results go to standard output, and cautions to standard error.
`python -m scoped_summary` is the same command.

The flags that several commands share are listed once, at the end: for reading the files, for the
study (what the folders mean), and for the question (what to compare)."""
# Several commands have these groups, so each is listed once.
SHARED = {"reading": "Reading", "the study": "The study", "the question": "The question"}


def usage(action):
    """Returns how an argument is typed."""
    if not action.option_strings:
        return action.metavar
    names = action.metavar or (f"{{{','.join(action.choices)}}}" if action.choices else "VALUE")
    values = names if isinstance(names, tuple) else (names,) * (action.nargs != 0)
    more = ["..."] if action.nargs in ("+", "*") else []
    return " ".join([", ".join(action.option_strings), *values, *more])


def table(actions):
    """Returns a table with a row for each argument."""
    rows = (f"| `{usage(a)}` | {markdown_text(a.help % {})} |" for a in actions if a.dest != "help")
    return "\n".join(["| argument | meaning |", "| --- | --- |", *rows])


def reference():
    """Returns the whole page."""
    (commands,) = (a for a in flags.parser()._actions if isinstance(a, argparse._SubParsersAction))
    parts, whole = [INTRODUCTION], {g.title: g for g in commands.choices["rank"]._action_groups}
    for name, parser in commands.choices.items():
        own, links = [], []
        for group in parser._action_groups:
            listed = list(map(usage, group._group_actions))
            if group.title in SHARED and listed == list(
                map(usage, whole[group.title]._group_actions)
            ):
                links.append(f"[{group.title}](#{group.title.replace(' ', '-')})")
            else:
                own += group._group_actions
        also = f"It also takes the flags for {', '.join(links)}."
        parts += [f"## {name}", f"{parser.description} {also}", table(own)]
    for title, heading in SHARED.items():
        parts += [f"## {heading}", table(whole[title]._group_actions)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
