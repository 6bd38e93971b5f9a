"""What varies between a study's runs, for `study` to show and for the tab to offer."""

import re
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis.asking.columns import Names
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.table import RunTable

MOST_SHOWN = 12


class Variable(NamedTuple):
    """A field, a level of folders or a place in the names, whose values differ between runs.

    Attributes:
        name: What to call it.
        values: Its values, in natural order.
        words: Unless it is a field already, the `words` that would make it one.
    """

    name: str
    values: list[str]
    words: list[str] | None = None

    @property
    def field(self) -> str:
        """What `over`, `across` and `where` call it."""
        return re.sub(r"\W+", "_", self.name) if self.words else self.name


def variables_of(table: RunTable) -> list[Variable]:
    """Returns what varies: the repeat and the task first, then other fields, then the names."""
    layout, found = table.layout, dict[str, Variable]()

    def add(name: str, values: set[str | None]) -> None:
        if len(values) > 1:
            found[name] = Variable(name, sorted(filter(None, values), key=names.natural_key))

    for place, key in enumerate(layout.over):
        add(key, {run.repeat[place] for run in table.runs})
    add(layout.across or "", {run.task for run in table.runs})
    firsts = [runs[0].variables for runs in table.groups]
    for key in fields.differing_keys(firsts):
        add(key, {fields.as_text(each[key]) if key in each else None for each in firsts})
    if len(found) < MOST_SHOWN and not all(run.joining == "settings" for run in table.runs):
        seen, texts = [set(each.values) for each in found.values()], Names(table.runs)
        for column in texts.columns:
            if set(words := column.words()) not in seen and not texts.is_told_by_folder(column):
                seen.append(set(words))
                found[column.place] = Variable(
                    column.place, words, list(map(names.as_typed, words))
                )
    if "status" not in found:
        add("status", {run.status for run in table.runs if run.status})
    return list(found.values())
