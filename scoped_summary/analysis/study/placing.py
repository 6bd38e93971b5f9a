"""Reads each run's fields, repeat and task, and what it must share with its candidate's runs."""

import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.labels import quoted, some
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.table import Joining, Reason, Run
from scoped_summary.analysis.study.templates import NameTemplate
from scoped_summary.analysis.study.words import WordList
from scoped_summary.kinds.hparams import NULL, HParams

# With this in `over`, runs that have equal settings are repeats, whatever they are called.
WHOLE_NAME = "name"

_FOLD = re.compile(r"(?<![a-z])(k?fold|cv)", re.I)
_MOST_FIELDS_LISTED = 20


class _Role(NamedTuple):
    """What a run has for one name in `over`, or for `across`.

    Attributes:
        value: Its value, if it has one.
        spans: Where its name spells that.
        keys: The fields that hold it.
        is_setting: Whether only its settings give it.
    """

    value: fields.Value | None
    spans: list[fields.Span]
    keys: set[str | None]
    is_setting: bool = False


def place(runs: Iterable[Run], layout: Layout) -> list[Run]:
    """Returns the runs with their fields, task, repeat and key, or the reason to leave them out.

    Raises:
        ValueError: If a template is malformed, or a name gives its repeat two values.
    """
    placed = list(map(_Placer(layout).place, runs))
    if not layout.over:
        return placed
    # A search's `t7` belongs with the `t7/seed=1` that was run to confirm it.
    named = {run.key for run in placed if run.joining == "name"}
    return [
        run._replace(joining="name", key=run.stem)
        if run.stem in named and run.joining in ("alone", "settings")
        else run
        for run in placed
    ]


def admitted(runs: list[Run], layout: Layout) -> list[Run]:
    """Returns the runs that are not left out, and raises if that leaves nothing to compare."""
    kept = [run for run in runs if not run.left_out]
    if not kept:
        raise _explain_none(runs, layout)
    for index, key in enumerate(layout.over):
        if all(run.repeat[index] is None for run in kept):
            raise UsageError(
                f"No run has {key!r} in its name or its settings. "
                f"{describe_fields(kept, layout, key)}",
                Remedy(
                    {"words": {key: ["1", "2"]}}, "or the like", "If names hold a bare number, pass"
                ),
            )
    return kept


def describe_fields(runs: Iterable[Run], layout: Layout, wanted: str = "") -> str:
    """Returns a sentence about the fields that some runs do have, for an error."""
    if words := (layout.words or {}).get(wanted):
        return f"No name holds the word {' or '.join(map(quoted, words[:6]))}."
    keys = sorted({key for run in runs for key in run.fields})
    return f"They have {some(keys, _MOST_FIELDS_LISTED)}." if keys else "They have no fields."


class _Placer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._template = NameTemplate(layout.names, layout.over) if layout.names else None
        self._words = {key: WordList(key, words) for key, words in (layout.words or {}).items()}
        self._roles = [*layout.over, *filter(None, [layout.across])]
        self._seen: dict[Hashable, tuple[Hashable, HParams]] = {}
        self._fold = next((n for n, key in enumerate(layout.over) if _FOLD.search(key)), None)
        self._asked = [*self._roles, *(layout.where or ())]

    def place(self, run: Run) -> Run:
        layout = self._layout
        name = fields.without_matches(run.trial if self._template else run.name, layout.ignored)
        asked = [key for key in self._asked if key not in run.recorded]
        named = fields.in_name(name, asked)
        everywhere = named if name == run.name else [*fields.in_name(run.name, asked), *named]
        in_name: HParams = {field.key: field.value for field in everywhere}
        captured: dict[str, str] = {}
        if self._template:
            if (matched := self._template.match(name)) is None:
                known = fields.overridden(in_name, run.recorded)
                return run._replace(fields=known, stem=name, left_out="names")
            captured = matched
        worded = {key: word for key, each in self._words.items() if (word := each.find(run.name))}
        known = fields.overridden(in_name, run.recorded) | captured | worded
        if run.status:
            known.setdefault("status", run.status)

        roles = [self._role(key, run, name, known, named, captured) for key in self._roles]
        values: list[str | None] = []
        used: set[str | None] = set()
        for key, role in zip(self._roles, roles, strict=True):
            values.append(None if role.value is None else fields.as_text(role.value))
            used |= role.keys
            # A labelled number such as seed3 is a field only where it is asked for.
            if role.value is not None and role.keys == {None}:
                known[key] = role.value
        spans = [span for role in roles for span in role.spans]
        stem = fields.without(name, spans) if spans else name
        variables = fields.overridden(in_name, run.settings) | captured | worded
        for held in used:
            variables.pop(held or "", None)

        task = values.pop() if layout.across else None
        joining, key_of_candidate = self._key(run, stem, roles, captured, worded, variables, used)
        # A candidate's runs share one key, and mostly their variables, which saves memory.
        key_of_candidate, shared = self._seen.setdefault(
            key_of_candidate, (key_of_candidate, variables)
        )
        return run._replace(
            fields=known,
            variables=shared if shared == variables else variables,
            stem=stem,
            task=task,
            repeat=tuple(values),
            fold=None if self._fold is None else values[self._fold],
            joining=joining,
            key=key_of_candidate,
            left_out=self._reason_to_leave_out(run, known, task),
        )

    def _role(
        self,
        key: str,
        run: Run,
        name: str,
        known: HParams,
        named: list[fields.NamedField],
        captured: dict[str, str],
    ) -> _Role:
        field = fields.find_key(key, known)
        keys = {field, fields.find_key(key, run.recorded)}
        if key in self._words:
            word = self._words[key].find(run.name)
            return _Role(word, self._words[key].spans(name), keys)
        if key in captured:
            return _Role(captured[key] or None, [], keys)
        value = None if field is None or known[field] == NULL else known[field]
        as_field = [each.span for each in named if each.key == key]
        if as_field and key == self._layout.across:
            return _Role(value, as_field, keys)
        if numbered := list(fields.numbered(key).finditer(name)):
            numbers = {fields.canonical(found[1] or found[2]) for found in numbered}
            if len(numbers) > 1:
                raise UsageError(
                    f"The run {quoted(run.name)} has {key!r} twice.",
                    Remedy({"ignore": ...}, "with a pattern for one of them"),
                )
            return _Role(numbers.pop(), [found.span() for found in numbered], keys)
        if key == WHOLE_NAME and key in self._layout.over and not as_field:
            return _Role(run.trial, [], keys | {key}, is_setting=True)
        if field in run.recorded:
            return _Role(value, [], keys, is_setting=True)
        return _Role(value, as_field, keys)

    def _key(
        self,
        run: Run,
        stem: str,
        roles: list[_Role],
        captured: dict[str, str],
        worded: dict[str, str],
        variables: HParams,
        used: set[str | None],
    ) -> tuple[Joining, Hashable]:
        """Returns what decides a run's candidate, and what that gives."""
        layout = self._layout
        lacks_repeat = all(role.value is None for role in roles[: len(layout.over)])
        if not layout.joins_runs or (layout.over and lacks_repeat):
            return "alone", (run.name, None)
        if parts := [(key, self._cut(value)) for key, value in captured.items() if key not in used]:
            return "template", (*((key, fields.canonical(v)) for key, v in parts), ("", run.split))
        if layout.over and (self._template or any(role.is_setting for role in roles)):
            settings = (variables if WHOLE_NAME in layout.over else run.settings | worded).items()
            others = ((key, fields.canonical(value)) for key, value in settings if key not in used)
            return "settings", frozenset(others)
        return "name", "." if self._template else stem

    def _cut(self, text: str) -> str:
        """Cuts the words of the repeat and the task out of a template's field."""
        lists = [self._words[key] for key in self._roles if key in self._words]
        spans = [span for words in lists for span in words.spans(text)]
        return fields.without(text, spans).removeprefix(".") if spans else text

    def _reason_to_leave_out(self, run: Run, known: HParams, task: str | None) -> Reason | None:
        where = self._layout.where or {}
        passes = [_fits(run.name, known, key, wanted) for key, wanted in where.items()]
        if False in passes:
            return "where"
        if None in passes:
            return "field"
        return "across" if self._layout.across and task is None else None


def _fits(run: str, known: HParams, key: str, wanted: Any) -> bool | None:
    """Tells whether a run's field is as wanted, or returns `None` if it has no such field."""
    if (found := fields.find_key(key, known)) is None:
        return None
    if not callable(wanted):
        return fields.is_equal(known[found], wanted)
    value = fields.typed(known[found])
    try:
        return bool(wanted(value))
    except TypeError as error:
        raise UsageError(
            f"The test for {key!r} cannot take {value!r}, which the run {quoted(run)} has: {error}."
        ) from error


def _explain_none(runs: list[Run], layout: Layout) -> UsageError:
    matched = [run for run in runs if run.left_out != "names"]
    if not matched:
        return UsageError(
            f"No run's name fits the template {layout.names!r}. A field cannot match '/', but '*' "
            f"can. The names are {some(run.stem for run in runs)}."
        )
    for key, wanted in (layout.where or {}).items():
        seen = [run.fields[found] for run in matched if (found := fields.find_key(key, run.fields))]
        if not seen:
            others = describe_fields(matched, layout, key)
            return UsageError(f"No run has the field {key!r}. {others}")
        if not any(_fits(run.name, run.fields, key, wanted) for run in matched):
            asked = f"a {key} that passes the test" if callable(wanted) else f"{key} = {wanted!r}"
            return UsageError(f"No run has {asked}. They have {some(dict.fromkeys(seen))}.")
    if any(run.left_out == "across" for run in matched):
        others = describe_fields(matched, layout, layout.across or "")
        return UsageError(f"No run has the field {layout.across!r}. {others}")
    return UsageError(f"No run passes the filters on {some(layout.where or ())} at once. Drop one.")
