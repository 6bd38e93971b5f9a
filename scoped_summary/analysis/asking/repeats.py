"""What the logs say about repeats: labelled seeds, parts of names that tell nothing, and reruns."""

import collections
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.analysis.arguments import Reruns
from scoped_summary.analysis.asking import columns
from scoped_summary.analysis.asking.columns import Names
from scoped_summary.analysis.asking.findings import Taken, free_field, tried, with_words
from scoped_summary.analysis.labels import joined
from scoped_summary.analysis.study import fields, resolving
from scoped_summary.analysis.study.placing import WHOLE_NAME
from scoped_summary.analysis.study.table import Run, RunTable

ALL_OF_NAME = ".+"
LABELS = ("seed", "fold", "rep", "repeat", "repetition", "execution")
# These count runs, and say nothing of what a run was.
COUNTERS = ("attempt", "exp", "id", "job", "no", "number", "run", "trial", "try", "version")
LAST_NUMBER = r"[_/-]\d+$"

_SEED_SETTING = re.compile(
    rf"(?<![a-z])({'|'.join(LABELS)}|random_state|seed_everything)([_-](id|idx|index|no|value))?$",
    re.I,
)
_COUNT_OF = re.compile(r"(^|[/_-])(n|num|max|total|k)[_-]", re.I)
_COUNTED = re.compile(rf"(?<![^\W_])({'|'.join(COUNTERS)})[_-]?\d+(?![^\W_])", re.I)
_IDS = (r"(?<![^\W_])(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{6,}(?![^\W_])", r"(?<![\d.])\d{6,}(?![\d.])")
# PyTorch's default folder. A comment may follow the host directly, so only numbered hosts count.
_TIME_AND_HOST = r"[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_([^_/]+)"
_HOST = re.compile(r"([a-z]+-?){1,2}\d+([-.]\d+)*(\.[a-z.]+)?|[\da-f]{12}")
_MEANINGLESS = re.compile(r"\d+|(?=[a-z]*\d)[\da-z]{5,8}|[\da-f]{8,}")
# A run under this share of its rerun's length was aborted.
_ABORTED_SHARE = 0.5
_LEAST_SHARE_ALONE, _MOST_SETTINGS_TRIED = 0.8, 20


def labelled(table: RunTable) -> Taken | None:
    """Takes the numbers that are labelled as seeds or folds for the repeats."""
    layout = table.layout
    if (layout.joins_runs and (layout.over or table.has_repeats)) or layout.has_no_repeats:
        return None
    over = [label for label in LABELS if _varies_in_names(table.runs, label)]
    if over:
        return Taken(f"Runs whose names differ only in {joined(over)} are repeats.", {"over": over})
    over = [key for key in _seed_keys(table.runs) if key != layout.across]
    other = tried(table, {"over": over}) if over else None
    if other and other.has_repeats:
        reason = f"Runs whose settings differ only in {joined(over)} are repeats."
        return Taken(reason, {"over": over}, other)
    if table.tree.loader.arguments.by_file:
        return Taken("Each event file is a repeat.", {"over": ["file"]})
    return None


def distinct_names(table: RunTable) -> Taken | None:
    """Keeps runs apart whose settings are equal and whose names have different words."""
    if table.layout.names or not unlike_names(table):
        return None
    if arguments := keeping_apart(table):
        return Taken("Runs with equal settings are kept apart where their names differ.", arguments)
    if table.layout.ignore is None:
        return Taken(
            "The settings say what each run is, so the names are ignored.", {"ignore": ALL_OF_NAME}
        )
    return None


def noise(table: RunTable) -> Taken | None:
    """Ignores the times and counters that keep repeats, or one candidate's tasks, from meeting."""
    if table.layout.ignore is not None or table.layout.names or not table.layout.is_grouped:
        return None
    if all(run.joining == "settings" for run in table.runs):
        return None
    best, taken = table, None
    for what, pattern in noise_patterns(table):
        arguments: dict[str, Any] = {"ignore": pattern}
        other = tried(table, arguments)
        if other and other.clashes and (rule := rerun_rule(other.clashes)):
            arguments["reruns"] = rule
            other = tried(table, arguments)
        if other and _is_better(other, best):
            reruns = (
                f" Of a repeat's reruns, {_RULES[other.layout.reruns]}."
                if "reruns" in arguments
                else ""
            )
            best, taken = other, Taken(f"{what} set no runs apart.{reruns}", arguments)
    return taken


def reruns(table: RunTable) -> Taken | None:
    """Takes the rule for runs of one repeat, if their steps show which was resumed or aborted."""
    rule = rerun_rule(table.clashes) if table.clashes and not table.layout.reruns else None
    return Taken(f"Of a repeat's reruns, {_RULES[rule]}.", {"reruns": rule}) if rule else None


_RULES: dict[Reruns | None, str] = {
    "join": "each goes on from the last, so they are joined",
    "longest": "all but one were aborted, so the longest counts",
}


def noise_patterns(table: RunTable) -> Iterator[tuple[str, str]]:
    """Yields patterns for `ignore` that cut more and more from the names, each with its subject."""
    stems = {run.stem for run in table.runs}
    patterns = list(filter(None, [columns.times_pattern(stems)]))
    if patterns:
        yield "The times in the names", patterns[0]
    texts = set(map(columns.without_times, stems))
    labels = sorted({found[1] for text in texts for found in _COUNTED.finditer(text)})
    others = [pattern for pattern in _IDS if _is_unique_to_runs(pattern, table.runs)]
    others += _random_ending(table.runs)
    others += [rf"{label}[_-]?\d+" for label in labels]
    if others:
        yield "The run numbers in the names", "|".join(patterns + others)
    hosts = {found[1] for stem in stems if (found := re.search(_TIME_AND_HOST, stem))}
    if len(hosts) > 1 and all(_HOST.fullmatch(host) for host in hosts):
        yield "The times and hosts in the names", "|".join([_TIME_AND_HOST, *patterns, *others])
    if table.layout.over and _ends_in_counter(table):
        yield "The last numbers in the names", "|".join([*patterns, *others, LAST_NUMBER])
    over = table.layout.over
    is_recorded = over and all(fields.find_key(key, table.runs[0].recorded) for key in over)
    if is_recorded and (not table.has_repeats or unlike_settings(table)):
        yield "The settings say what each run is, so the other parts of the names", ALL_OF_NAME


def rerun_rule(clashes: Sequence[Sequence[Run]]) -> Reruns | None:
    """Returns how to settle the runs that share a repeat, if their steps leave no doubt."""
    rules: set[Reruns | None] = set()
    for runs in clashes:
        curves = sorted(
            filter(None, map(resolving.longest_curve, runs)), key=lambda c: c.wall_times[0]
        )
        ends = sorted(curve.end for curve in curves)
        pairs = list(itertools.pairwise(curves))
        if pairs and all(later.start > (first.start + first.end) / 2 for first, later in pairs):
            rules.add("join")
        elif len(ends) < 2 or ends[-2] < _ABORTED_SHARE * ends[-1]:
            rules.add("longest")
        else:
            return None
    return rules.pop() if len(rules) == 1 else None


def unlike_names(table: RunTable) -> list[Run]:
    """Returns runs that are joined for their settings, though their names differ in a word."""
    if WHOLE_NAME in table.layout.over:
        return []
    for runs in table.groups:
        if runs[0].joining == "settings" and len({_COUNTED.sub("", run.stem) for run in runs}) > 1:
            # A number tells something if it names a folder of several runs, as in `resnet_18`.
            parents = [_without_counters(run.stem).rpartition("/")[0] for run in runs]
            are_shared = min(collections.Counter(parents).values()) > 1
            by_words = {
                (_telling_words(run.stem), are_shared and parent): run
                for run, parent in zip(runs, parents, strict=True)
            }
            if len(by_words) > 1:
                return list(by_words.values())
    return []


def have_like_names(runs: Sequence[Run]) -> bool:
    """Tells whether some runs' names differ only in times, counters and ids."""
    return len({_telling_words(run.stem) for run in runs}) == 1


def unlike_settings(table: RunTable) -> dict[str, set[str]]:
    """Returns the candidates whose runs are joined by name, with the settings that differ."""
    varying = {}
    for runs in table.groups:
        if len(runs) == 1 or runs[0].joining == "settings":
            continue
        settings = [run.variables for run in runs if run.settings]
        if any(each != settings[0] for each in settings):
            recorded = {key for run in runs for key in run.settings}
            keys = recorded.intersection(fields.differing_keys(settings))
            if keys := {key for key in keys if not _SEED_SETTING.search(key)}:
                varying[runs[0].candidate] = keys
    return varying


def stray_setting(table: RunTable) -> Taken | None:
    """Finds a setting such as a device, which changes along with the seed and so parts repeats."""
    over = list(table.layout.over) or _seed_keys(table.runs)
    runs = [run for run in table.runs if over and all(key in run.settings for key in over)]
    seeds = [(run.task, *(run.settings[key] for key in over)) for run in runs]
    # Where no seed is used twice, any setting changes along with it.
    if len(set(seeds)) == len(seeds):
        return None
    differing = [
        key for key in fields.differing_keys([r.settings for r in runs]) if key not in over
    ]
    rows = [tuple(run.settings.get(key) for key in differing) for run in runs]
    if len(set(rows)) < _LEAST_SHARE_ALONE * len(rows):
        return None
    for place, key in enumerate(differing[:_MOST_SETTINGS_TRIED]):
        others = [row[:place] + row[place + 1 :] for row in rows]
        is_seed_unique = len(set(zip(others, seeds, strict=True))) == len(runs)
        if is_seed_unique and 2 * len(set(others)) <= len(runs):
            reason = f"runs that differ only in {joined([*over, key])} are repeats"
            return Taken(reason, {"over": [*over, key]})
    return None


def keeping_apart(table: RunTable) -> dict[str, Any] | None:
    """Returns `words` that tell apart the runs that `unlike_names` finds, and leave repeats."""
    field = free_field(table, "model", "variant")
    for column in Names(table.runs).columns:
        words = column.words()
        is_folder = column.level is not None
        telling = set(map(_without_counters if is_folder else _telling_words, words))
        if len(words) == len(table.runs) or len(telling) < len(words):
            continue
        arguments = {"words": with_words(table, field, list(map(names.as_typed, words)))}
        other = tried(table, arguments)
        if other and not unlike_names(other) and (other.has_repeats or table.clashes):
            return arguments
    return None


@functools.lru_cache(maxsize=1 << 14)
def _telling_words(stem: str) -> tuple[str, ...]:
    """Returns a name's words without its times, counters and ids. `resnet18` keeps its number."""
    words = [word[0] for word in columns.words_in(_without_counters(stem))]
    telling = [
        word
        for word in words
        if not _MEANINGLESS.fullmatch(word) or re.fullmatch(r"[a-z]{3,}\d+", word)
    ]
    return tuple(re.sub(r"^(train|v)\d+$", r"\1", word) for word in telling)


def _without_counters(stem: str) -> str:
    return _COUNTED.sub("", columns.without_times(stem))


def _varies_in_names(runs: Sequence[Run], label: str) -> bool:
    pattern = fields.numbered(label)
    spelled = [
        found for run in runs if label in run.name.lower() and (found := pattern.search(run.name))
    ]
    numbers = {found[1] or found[2] for found in spelled}
    return len(numbers) > 1


def _seed_keys(runs: Sequence[Run]) -> list[str]:
    every_key = {key for run in runs for key in run.settings}
    keys = [
        key for key in sorted(every_key) if _SEED_SETTING.search(key) and not _COUNT_OF.search(key)
    ]
    return [
        key for key in keys if len({run.settings[key] for run in runs if key in run.settings}) > 1
    ]


def _is_unique_to_runs(pattern: str, runs: Sequence[Run]) -> bool:
    ids = [
        found[0] for run in runs if (found := re.search(pattern, columns.without_times(run.stem)))
    ]
    return len(ids) > 1 and len(set(ids)) == len(ids)


def _random_ending(runs: Sequence[Run]) -> list[str]:
    """Returns a pattern for the random id that every name ends in, if there is one."""
    endings = {re.split(r"[\W_]", run.name)[-1] for run in runs}
    lengths = {len(ending) for ending in endings}
    jumbled = [ending for ending in endings if re.search(r"\d[a-z]+\d|[a-z]\d+[a-z]", ending)]
    is_random = len(endings) == len(runs) and len(lengths) == 1 and 2 * len(jumbled) > len(runs)
    return [rf"(?<=[_-])[a-z\d]{{{min(lengths)}}}$"] if is_random and min(lengths) >= 6 else []


def _ends_in_counter(table: RunTable) -> bool:
    """Tells whether names end in small numbers that the repeats do not all have alike."""
    counters = collections.defaultdict(set)
    for run in table.runs:
        if found := re.search(LAST_NUMBER, run.stem):
            counters[run.stem[: found.start()], run.task, run.repeat].add(int(found[0][1:]))
    is_small = all(max(own) < 100 for own in counters.values())
    return is_small and len(set(map(frozenset, counters.values()))) > 1


def _is_better(other: RunTable, best: RunTable) -> bool:
    """Tells whether a layout joins more of what belongs together, and nothing that does not."""
    if other.clashes or unlike_settings(other):
        return False
    if not other.layout.over and len(other.groups) < len(best.groups):
        return False
    before, after = ({run.candidate for run in each.runs} for each in (best, other))
    if len(after) < len(before) or unlike_settings(best):
        return True
    # With the same candidates, it is worth cutting only what made their names differ for nothing.
    return len(after) == len(before) and _count_of_numbers(after) < _count_of_numbers(before) - 1


def _count_of_numbers(candidates: set[str]) -> int:
    return len({found[0] for name in candidates for found in _COUNTED.finditer(name)})
