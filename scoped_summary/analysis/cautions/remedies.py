"""Remedies that several cautions share."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.analysis.advice import Remedy
from scoped_summary.analysis.labels import counted
from scoped_summary.analysis.study.fields import Condition
from scoped_summary.analysis.study.roster import Member
from scoped_summary.analysis.study.selection import Selection

IF_MEANT, IF_DISQUALIFIED = "If that is meant, pass", "If that disqualifies them, pass"

_LONGEST_LIST = 240


def leave_out(selection: Selection, members: Sequence[Member], lead: str = "Pass") -> list[Remedy]:
    """Returns the remedy that leaves some runs out, unless too little would be left to compare."""
    unwanted = {member.run.name for member in members}
    kept = [member for run, member in selection.members.items() if run not in unwanted]
    before, after = (len({m.key for m in own}) for own in (selection.members.values(), kept))
    if len(kept) < min(2, len(selection.members)) or after < min(2, before):
        return []
    purpose = f"to leave {'it' if len(unwanted) == 1 else 'them'} out"
    if len(kept) < len(selection.members):
        purpose += f", which keeps {len(kept):,} of {len(selection.members):,} runs"
    if after < before < len(selection.members):
        purpose += f" and {after:,} of {before:,} candidates"
    arguments = _choosing_only(selection, kept, sorted(unwanted, key=names.natural_key))
    if arguments is None:
        return [Remedy({"exclude": ...}, f"with globs for their names {purpose}", lead)]
    return [Remedy(arguments, purpose, lead)]


def _choosing_only(
    selection: Selection, kept: list[Member], unwanted: list[str]
) -> dict[str, Any] | None:
    """Returns short `exclude` or `where` arguments that drop exactly the unwanted runs."""
    layout = selection.layout
    start = os.path.commonprefix(unwanted)
    end = os.path.commonprefix([run[len(start) :][::-1] for run in unwanted])[::-1]
    glob = f"{names.literal_glob(start)}*{names.literal_glob(end)}"
    listed = list(map(names.literal_glob, unwanted))
    if len(unwanted) > 3 and not any(map(names.matcher([glob]), (m.run.name for m in kept))):
        return {"exclude": [*(layout.exclude or ()), glob]}
    statuses = {selection.members[run].run.status for run in unwanted if run in selection.members}
    others = {member.fields.get("status") for member in kept}
    if (
        len(unwanted) > 3
        and statuses
        and not (layout.where or statuses & others or None in statuses | others)
    ):
        unlike = Condition([("!=", status) for status in sorted(filter(None, statuses))])
        return {"where": {"status": "done" if others == {"done"} else unlike}}
    is_short = sum(map(len, listed)) <= _LONGEST_LIST or len(listed) <= 3
    return {"exclude": [*(layout.exclude or ()), *listed]} if is_short else None


def if_it_helps(
    selection: Selection,
    arguments: Mapping[str, Any] | None,
    helps: Callable[[Selection], object],
    lead: str,
) -> list[Remedy]:
    """Tries new arguments on the study, and returns them as a remedy if `helps` approves."""
    changed = selection.changed(arguments) if arguments else None
    if not arguments or changed is None or not helps(changed):
        return []
    count = len({group.name for group in changed.groups})
    purpose = f"which gives {counted(count, 'candidate')}"
    if len(changed.tasks) > 1:
        purpose += f" on {len(changed.tasks):,} tasks"
    if len(changed.members) != len(selection.members):
        purpose += f" and keeps {len(changed.members):,} of {len(selection.members):,} runs"
    return [Remedy(arguments, f"({purpose})", lead)]
