"""What the logs say about tasks, and the question where they only hint at them."""

import re
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.analysis.asking import columns
from scoped_summary.analysis.asking.columns import GYM_ID, Column, Names
from scoped_summary.analysis.asking.findings import (
    MOST_ANSWERS,
    Answer,
    Ask,
    Taken,
    free_field,
    tried,
    with_words,
)
from scoped_summary.analysis.asking.repeat_questions import SETTING_WORDS
from scoped_summary.analysis.labels import listed, quoted, some
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.curves import RunCurve, end_together
from scoped_summary.analysis.study.table import Run, RunTable

_LABELS = (*fields.TASK_WORDS, "round")
_TASK_FIELD = re.compile(rf"(.*[/.])?((gym|data)_)?({'|'.join(_LABELS)})([/._-]?(id|name))?", re.I)
_NUMBERED_LABELS = ("round", "task", "env", "dataset")
_ATARI = "ALE/"
_NAMES_A_MODEL = re.compile(r"(net|inception|yolo|former|bert|lab|gan|gpt|vit)\d*-v", re.I)
# Names such as these are worth a question, even where the curves give no hint.
_WELL_KNOWN_TASK = re.compile(
    "|".join(
        """
        mnist cifar svhn imagenet coco celeba cora citeseer pubmed sst2 mrpc mnli squad imdb
        wikitext cartpole pendulum acrobot lunarlander hopper walker cheetah humanoid pong breakout
        """.split()
    ),
    re.I,
)
_HAS_LETTER = re.compile(r"[^\W\de_]")
_TOP_FOLDERS = "The folders {} each hold several candidates."
# So many of the runs must have a field or a word for it to name their tasks.
_LEAST_SHARE = 0.8
_MOST_RUNS_SAMPLED, _MOST_WORDS = 20, 200


def evident_task(table: RunTable) -> Taken | None:
    """Returns what the logs themselves mark as the task, unless the layout has settled that."""
    if table.layout.across or table.layout.has_one_task:
        return None
    return _labelled_field(table) or _gym_ids(table) or _words_in_tags(table)


def in_settings_alone(table: RunTable) -> Taken | None:
    """Matches runs between tasks by their settings, where the names do not hold the task."""
    layout = table.layout
    if not layout.across or layout.joins_runs or layout.has_no_repeats:
        return None
    if len({run.candidate for run in table.runs}) < len(table.runs):
        return None
    other = tried(table, {"over": ["name"]}) if all(run.settings for run in table.runs) else None
    if (
        other
        and not other.has_repeats
        and len({run.candidate for run in other.runs}) < len(table.runs)
    ):
        return Taken(
            "Runs with equal settings are one candidate on different tasks.", {"over": ["name"]}
        )
    return None


def about_tasks(table: RunTable, curve_of: Callable[[Run], RunCurve | None]) -> Ask | None:
    """Asks whether a column names tasks, if the folders or the curves suggest that one does.

    Args:
        table: The whole runs.
        curve_of: Gives a run's curve of the main scalar, if it has that.
    """
    if table.layout.across or table.layout.has_one_task:
        return None
    texts = Names(table.runs)
    if texts.differ_only_in_one_number():
        return None
    hinted = []
    for column in texts.columns:
        groups = texts.runs_by_word(column)
        is_whole = sum(map(len, groups.values())) >= _LEAST_SHARE * len(table.runs)
        if is_whole and len(groups) <= _MOST_WORDS and _holds_words(column):
            hinted.append((_hints(texts, column, groups, curve_of), _has_rivals(groups), column))
    if not any(hints for hints, _, _ in hinted):
        return None
    # Top folders often hold rivals too, so that is the weakest hint.
    hinted.sort(key=lambda each: (-len(each[0]), each[0] == [_TOP_FOLDERS], not each[1]))
    answers, offered = [], set[str]()
    for hints, has_rivals, column in hinted:
        words = columns.widened(column).words()
        # A column that shares words with a likelier one is a mixture of that one and another.
        single_words = {word[0] for each in words for word in columns.words_in(each)}
        if (hints or has_rivals) and offered.isdisjoint(single_words):
            offered |= single_words
            arguments = _across_words(table, words, "task")
            answers.append(Answer(f"Yes: {listed(words)} are tasks.", arguments))
    hints, _, first = hinted[0]
    none = Answer("None: all runs did the same task, and are rivals.", {"across": False})
    return Ask(
        "Are these different tasks, such as data sets or environments? "
        f"{hints[0].format(some(columns.widened(first).words()))}",
        [*answers[: MOST_ANSWERS - 1], none],
    )


def _labelled_field(table: RunTable) -> Taken | None:
    runs, over = table.runs, table.layout.over
    keys = [
        key
        for key in sorted({key for run in runs for key in run.fields})
        if _TASK_FIELD.fullmatch(key)
    ]
    values = {
        key: [fields.as_text(run.fields[key]) for run in runs if key in run.fields] for key in keys
    }
    for label in _NUMBERED_LABELS:
        pattern = fields.numbered(label)
        named = (run.name for run in runs if label in run.name.lower())
        spelled = [
            found[0]
            for name in named
            if (found := pattern.search(name)) and not _is_count(name, found)
        ]
        if spelled:
            values.setdefault(label, spelled)
    for key, seen in values.items():
        distinct = sorted(set(seen), key=names.natural_key)
        if len(distinct) > 1 and len(seen) >= _LEAST_SHARE * len(runs):
            arguments: dict[str, Any] = {"across": key}
            others = [each for each in over if not fields.find_key(each, [key])]
            if len(others) < len(over):
                arguments["over"] = others
            return Taken(
                f"The runs differ in {quoted(key)} ({listed(distinct)}), which names a task.",
                arguments,
            )
    return None


def _is_count(name: str, found: re.Match[str]) -> bool:
    return bool(re.search(r"(?<![^\W_])(n|num)[_-]?$", name[: found.start()], re.I))


def _gym_ids(table: RunTable) -> Taken | None:
    if not any("-v" in run.stem for run in table.runs):
        return None
    texts = Names(table.runs)
    ids = ((text, found) for text in texts.runs_of for found in list(GYM_ID.finditer(text))[-1:])
    spans = {
        text: (found.start() - len(_ATARI) * text.endswith(_ATARI, 0, found.start()), found.end())
        for text, found in ids
        if found[0][0].isupper() and _is_gym_id(found[0])
    }
    column = Column("", spans)
    groups = texts.runs_by_word(column)
    is_whole = sum(map(len, groups.values())) >= _LEAST_SHARE * len(table.runs)
    # `Net-v1` and `Net-v2` may as well be two models.
    if not is_whole or len({word.rpartition("-v")[0] for word in groups}) < 2:
        return None
    if not _has_rivals(groups, least=1):
        return None
    words = column.words()
    return Taken(
        f"The names hold {listed(words)}, which are tasks.", _across_words(table, words, "env")
    )


def _is_gym_id(word: str) -> bool:
    return bool(GYM_ID.fullmatch(word)) and not _NAMES_A_MODEL.search(word)


def _words_in_tags(table: RunTable) -> Taken | None:
    def tags_of(run: Run) -> frozenset[str]:
        return frozenset(
            [source.tag for source in run.curve.sources] or (tag for _, tag in run.scalars())
        )

    if len({tags_of(run) for run in table.runs[:: len(table.runs) // 200 + 1]}) < 2:
        return None
    texts = Names(table.runs)
    for column in map(columns.widened, filter(_holds_words, texts.columns)):
        groups = texts.runs_by_word(column)
        firsts = [
            (word, tags_of(runs[0])) for word, runs in list(groups.items())[:_MOST_RUNS_SAMPLED]
        ]
        shared = frozenset.intersection(*(tags for _, tags in firsts))
        is_in_tags = all(any(_holds(tag, word) for tag in tags - shared) for word, tags in firsts)
        if is_in_tags and _has_rivals(groups, least=1):
            words = column.words()
            reason = f"The tags hold {listed(words)} as the names do, so those are tasks."
            return Taken(reason, _across_words(table, words, "task"))
    return None


def _holds(tag: str, word: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", tag))


def _across_words(table: RunTable, words: list[str], wanted: str) -> dict[str, Any]:
    field = free_field(table, wanted, "task", "problem")
    return {"words": with_words(table, field, list(map(names.as_typed, words))), "across": field}


def _holds_words(column: Column) -> bool:
    """Tells whether a column holds names, and not the values of a setting."""
    words = column.words()
    labels = {re.sub(r"[\W_]*[\d.]+(e-?\d+)?$", "", word).lower() for word in words}
    return all(map(_HAS_LETTER.search, words)) and not labels <= SETTING_WORDS


def _has_rivals(groups: dict[str, list[Run]], least: int = 2) -> bool:
    """Tells whether so many of some groups of runs hold several candidates."""
    return sum(len(_candidates(runs)) > 1 for runs in groups.values()) >= least


def _candidates(runs: Sequence[Run]) -> set[object]:
    return {
        run.key if run.joining == "settings" else columns.without_times(run.stem) for run in runs
    }


def _hints(
    texts: Names,
    column: Column,
    groups: dict[str, list[Run]],
    curve_of: Callable[[Run], RunCurve | None],
) -> list[str]:
    """Returns the reasons to think that a column names tasks. `{}` stands for its words."""
    sampled = [runs[:: len(runs) // _MOST_RUNS_SAMPLED + 1] for runs in groups.values()]
    curves = [list(filter(None, map(curve_of, runs))) for runs in sampled]
    has_rivals, hints = _has_rivals(groups, least=1), []
    lacks_scalar = any(
        not of_group and any(run.scalars() for run in runs)
        for of_group, runs in zip(curves, sampled, strict=True)
    )
    if lacks_scalar and (has_rivals or len(groups) == len(texts.runs_of)):
        hints.append("The runs of {} lack a common scalar.")

    long = [[curve for curve in of_group if len(curve) > 1] for of_group in curves]
    long = [of_group for of_group in long if of_group]
    other_starts = _are_apart([[curve.values.item(0) for curve in each] for each in long])
    other_budgets = _are_apart([[curve.end for curve in each] for each in long])
    # With one candidate each, it takes both signs to tell tasks from rivals. Runs that each stopped
    # early have no budget.
    is_enough = has_rivals or (other_starts and other_budgets and all(map(end_together, long)))
    if is_enough and other_starts:
        hints.append("The runs of {} start from different values.")
    if is_enough and other_budgets:
        hints.append("The runs of {} have different budgets.")

    known = [word for word in groups if _is_gym_id(word) or _WELL_KNOWN_TASK.search(word)]
    is_each_known = has_rivals and 2 * len(known) >= len(groups) and len(known) > 1
    if column.neighbours(-1) <= set(_LABELS) or is_each_known:
        hints.append("The names suggest that {} are.")
    top = next((each for each in texts.columns if each.level is not None), None)
    if column is top and _is_above_others(column) and _has_rivals(groups):
        hints.append(_TOP_FOLDERS)
    return hints


def _is_above_others(column: Column) -> bool:
    return any(text[end:].startswith("/") for text, (_, end) in column.spans.items())


def _are_apart(groups: list[list[float]]) -> bool:
    """Tells whether some groups of numbers lie far from one another, for their own spread."""
    if len(groups) < 2:
        return False
    middles = list(map(statistics.median, groups))
    deviations = (
        abs(number - middle) for own, middle in zip(groups, middles, strict=True) for number in own
    )
    spread, gap = statistics.fmean(deviations), max(middles) - min(middles)
    return gap > 6 * spread and gap > 0.25 * max(map(abs, middles))
