"""Tells whether a logdir holds several studies that have nothing to do with each other."""

import collections

from scoped_summary.analysis.guessing import patterns, scalars
from scoped_summary.analysis.study.catalog import Catalog
from scoped_summary.analysis.study.roster import Member


def separate_studies(catalog: Catalog, members: list[Member]) -> list[list[str]]:
    """Returns the top folders of each study, the largest first, or nothing if there is one study.

    Folders belong together if they share a score or a loss.
    """
    by_top = collections.defaultdict(list)
    for member in members:
        by_top[member.run.trial.partition("/")[0]].append(member)
    tops = [top for top, own in by_top.items() if len(own) > 1]
    if len(tops) < 2 or 2 * sum(len(by_top[top]) for top in tops) < len(members):
        return []
    by_tags = collections.defaultdict(list)
    for top in tops:
        first, *_, last = by_top[top]
        by_tags[_scores_and_losses(catalog, first) | _scores_and_losses(catalog, last)].append(top)
    studies: dict[frozenset[str], list[str]] = {}
    for tags, folders in by_tags.items():
        for linked in [known for known in studies if known & tags]:
            tags, folders = tags | linked, studies.pop(linked) + folders
        if tags:
            studies[tags] = folders
    found = sorted(studies.values(), key=lambda own: -sum(len(by_top[top]) for top in own))
    return found if len(found) > 1 else []


def _scores_and_losses(catalog: Catalog, member: Member) -> frozenset[str]:
    """Returns a run's tags that name a score or a loss, also with the task's name masked."""
    found = set()
    for split, folder in catalog.trials.get(member.run.trial, {}).items():
        for tag in catalog.tree.scalar_tags(folder):
            if scalars.direction(f"{split} {tag}"):
                part = patterns.part_in_tag(member.run.trial, tag)
                found |= {tag, tag.replace(part, scalars.TASK_IN_TAG) if part else tag}
    return frozenset(found)
