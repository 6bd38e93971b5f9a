"""`scoped-summary check`."""

import argparse
import collections
import re
from typing import Any

from scoped_summary import names
from scoped_summary.cli import loading, output
from scoped_summary.reader.loader import spellings
from scoped_summary.reader.logs import Logs
from scoped_summary.reader.rundata import RunData

_COUNTER = re.compile(r"_\d+$")
_EXAMPLES = 3


def run(args: argparse.Namespace) -> int:
    """Prints what is wrong with the logs. Returns 1 if any of it is damage."""
    runs = loading.load_tags(args, tell_of_damage=False)
    damage, mixed, apart = Logs(runs).problems, _mixed_kinds(runs), _failed_overlays(runs)
    changed = [name for name, data in runs.items() if len(data.hparam_sets) > 1]
    if args.json:
        output.print_json(
            {
                "damage": [problem._asdict() for problem in damage],
                "mixed_kinds": mixed,
                "failed_overlays": apart,
                "changed_hparams": changed,
            }
        )
    elif damage or mixed or apart or changed:
        rows = [("damage", f"{p.file}: {p.skipped:,} bytes at offset {p.offset:,}") for p in damage]
        rows += (("mixed kinds", f"{each['tag']}: {_places(each['kinds'])}") for each in mixed)
        rows += (("no overlay", _places(each["tags"])) for each in apart)
        rows += (("changed hparams", name) for name in changed)
        output.print_table(("problem", "where"), rows)
    else:
        print(f"No problems in {len(runs):,} run(s).")
    return 1 if damage else 0


def _mixed_kinds(runs: dict[str, RunData]) -> list[dict[str, Any]]:
    """Finds tags of more than one kind, within a run or between runs."""
    places: dict[str, dict[str, list[str]]] = collections.defaultdict(dict)
    for name, data in runs.items():
        for tag, by_kind in data.tracks.items():
            for kind in by_kind:
                places[tag].setdefault(kind, []).append(name)
    return [{"tag": tag, "kinds": kinds} for tag, kinds in sorted(places.items()) if len(kinds) > 1]


def _failed_overlays(runs: dict[str, RunData]) -> list[dict[str, Any]]:
    """Finds tags that seem to mean the same, in runs that have no spelling of it in common."""
    groups: dict[str, dict[str, set[str]]] = collections.defaultdict(dict)
    for name, data in runs.items():
        own = {each for part in name.split("/") for each in spellings(part, names.sanitize)}
        for tag in data.tracks:
            groups[_meaning(tag, own)].setdefault(name, set()).add(tag)
    found = []
    for _, by_run in sorted(groups.items()):
        variants = set(map(frozenset, by_run.values()))
        if any(one.isdisjoint(other) for one in variants for other in variants):
            tags = collections.defaultdict(list)
            for name, spelled in by_run.items():
                for tag in sorted(spelled):
                    tags[tag].append(name)
            found.append({"tags": dict(tags)})
    return found


def _meaning(tag: str, run_parts: set[str]) -> str:
    """Strips what usually keeps a tag from overlaying: the run's name, counters and case."""
    *outer, last = tag.split("/")
    kept = [part for part in outer if not {part, _COUNTER.sub("", part)} & run_parts]
    return "/".join(_COUNTER.sub("", part) for part in (*kept, last)).casefold()


def _places(runs_by_key: dict[str, list[str]]) -> str:
    return "; ".join(
        _few([f"{key} in {', '.join(_few(runs))}" for key, runs in runs_by_key.items()])
    )


def _few(items: list[str]) -> list[str]:
    extra = len(items) - _EXAMPLES
    return items if extra <= 1 else [*items[:_EXAMPLES], f"and {extra} more"]
