"""Gives each candidate its name."""

import collections
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.labels import some
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.table import Run

Titles = dict[Hashable, str]


def titles(runs: Sequence[Run], layout: Layout) -> Titles:
    """Returns a name for each `Run.key`, spelled as the user typed it."""
    firsts: dict[Hashable, Run] = {}
    for run in runs:
        firsts.setdefault(run.key, run)
    if not layout.joins_runs:
        counts = collections.Counter((run.task, run.stem) for run in runs)
        return {
            key: names.as_typed(run.stem if counts[run.task, run.stem] == 1 else run.name)
            for key, run in firsts.items()
        }
    by_joining = collections.defaultdict(list)
    for run in firsts.values():
        by_joining[run.joining].append(run)
    wanted = {
        # With tasks, a run that has no repeat still meets its like on the other tasks.
        **{
            run.key: names.as_typed(run.stem if run.task else run.name)
            for run in by_joining["alone"]
        },
        **{run.key: names.as_typed(str(run.key)) for run in by_joining["name"]},
        **_from_template(by_joining["template"]),
        **_from_settings(by_joining["settings"]),
    }
    claims = names.Claims()
    return {
        key: claims.claim(
            ("alone", run.stem) if run.joining == "alone" and run.task else key, wanted[key]
        )[0]
        for key, run in firsts.items()
    }


def renamed(named: Titles, rename: Mapping[str, str], unfiltered: Titles) -> Titles:
    """Applies `rename`, to each candidate's name here or among all the study's runs."""
    new_names = {names.as_typed(old): new for old, new in rename.items()}
    if unknown := new_names.keys() - {*named.values(), *unfiltered.values()}:
        raise UsageError(
            f"There is no candidate {some(sorted(unknown, key=str))} to rename. The candidates are "
            f"{some(named.values(), 12)}."
        )
    return {
        key: new_names.get(name) or new_names.get(unfiltered.get(key, ""), name)
        for key, name in named.items()
    }


def _from_template(runs: list[Run]) -> Titles:
    """Joins the values of the fields that tell the candidates apart."""
    rows = [_pairs(run.key) for run in runs]
    telling = set(fields.differing_keys(rows)) if len(rows) > 1 else set()

    def spelled(run: Run, keys: Iterable[str]) -> str:
        row = _pairs(run.key)
        # The key holds 0.1 where the name may spell 0.10.
        typed = (
            run.fields[key] if _is_same(run.fields.get(key), row[key]) else row[key] for key in keys
        )
        return "/".join(filter(None, map(str, typed)))

    return {
        run.key: spelled(run, (key for key in row if key in telling))
        or spelled(run, filter(None, row))
        or "."
        for run, row in zip(runs, rows, strict=True)
    }


def _from_settings(runs: list[Run]) -> Titles:
    rows = [_pairs(run.key) for run in runs]
    telling = sorted(fields.differing_keys(rows))
    return {
        run.key: ", ".join(f"{key}={row[key]}" for key in telling if key in row)
        or names.as_typed(run.name)
        for run, row in zip(runs, rows, strict=True)
    }


def _pairs(key: Any) -> dict[str, fields.Value]:
    return dict(key)


def _is_same(spelled: fields.Value | None, value: fields.Value) -> bool:
    return spelled is not None and fields.canonical(spelled) == value
