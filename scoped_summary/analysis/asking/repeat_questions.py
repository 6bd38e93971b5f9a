"""Asks which runs are repeats, where the logs do not say."""

import re
from collections.abc import Iterator
from typing import Any

from scoped_summary.analysis.asking import columns, repeats
from scoped_summary.analysis.asking.columns import Column, Names
from scoped_summary.analysis.asking.findings import (
    MOST_ANSWERS,
    Answer,
    Ask,
    free_field,
    tried,
    with_words,
)
from scoped_summary.analysis.deciding.entrants import LEAST_TRIALS
from scoped_summary.analysis.labels import counted, listed, quoted, some
from scoped_summary.analysis.study import resolving
from scoped_summary.analysis.study.placing import WHOLE_NAME
from scoped_summary.analysis.study.table import Run, RunTable, names_of

# A number beside one of these is a setting.
SETTING_WORDS = frozenset(
    """
    alpha batch beta blocks bs channels depth dim dropout epoch epochs filters gamma heads
    hidden k layer layers len length lr n neurons percent rank rate shot shots size steps temp
    units wd width window
    """.split()
)

_NUMBER = re.compile(r"([A-Za-z]*)(\d+)")
_WORKER = re.compile(r"(?<![^\W\d_])(actor|worker|rank|process|proc|replica)([_-]?)(\d+)", re.I)
_USUAL_SEEDS = {0, 42, 123, 1234, 1337}
_GREATEST_SETTING = 1_000_000
_MOST_RUNS_SAMPLED = 50
_SAME_STEPS_SHARE = 0.8


def about_files(table: RunTable) -> Ask | None:
    """Asks about folders whose event files cover the same steps."""
    if table.layout.over or table.layout.reruns or table.tree.loader.arguments.by_file:
        return None
    sample = table.runs[:_MOST_RUNS_SAMPLED]
    counts = {run.name: count for run in sample if (count := _files_with_same_steps(run)) > 1}
    if 2 * len(counts) < len(sample):
        return None
    name, count = next(iter(counts.items()))
    return Ask(
        f"{quoted(name)} has {count:,} event files that cover the same steps. Are such files "
        "repeats?",
        [
            Answer(
                "Yes: each file is a run with a seed of its own.",
                {"by_file": True, "over": ["file"]},
            ),
            Answer(
                "No: the run was started again, and the longest attempt counts.",
                {"reruns": "longest"},
            ),
            Answer("None of these: the latest attempt counts.", {"reruns": "latest"}),
        ],
    )


def about_reruns(table: RunTable, *, is_over_given: bool) -> Ask | None:
    """Asks about runs that have the same candidate and seed."""
    clashing, ignore = table, {}
    if not table.clashes:
        if is_over_given or not table.layout.over or table.layout.ignore is not None:
            return None
        if all(len(runs) > 1 for runs in table.groups):  # Every candidate has repeats as it is.
            return None
        # Times or counters may be all that sets some runs of one seed apart.
        for _, pattern in repeats.noise_patterns(table):
            other = tried(table, {"ignore": pattern})
            if other and other.clashes and _may_be_reruns(table, other):
                clashing, ignore = other, {"ignore": pattern}
                break
        else:
            return None
    first, over = clashing.clashes[0], " and ".join(table.layout.over)
    apart: dict[str, Any] = {"over": list(table.layout.over) if ignore else False}
    return Ask(
        f"{some(names_of(first))} have the same candidate and {over}. Which of such runs counts?",
        [
            Answer("The longest: the others were aborted.", ignore | {"reruns": "longest"}),
            Answer("The latest.", ignore | {"reruns": "latest"}),
            Answer("All of them, joined: each went on from the last.", ignore | {"reruns": "join"}),
            Answer("None of these: they are different candidates.", apart),
        ],
    )


def about_workers(table: RunTable) -> Ask | None:
    """Asks about runs that are numbered as the workers of one training are."""
    spelled = [found for run in table.runs if (found := _WORKER.search(run.stem))]
    numbers = sorted({int(found[3]) for found in spelled})
    if len(numbers) < 2 or numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers):
        return None
    trainings = {
        (_WORKER.sub("", columns.without_times(run.stem)), run.repeat) for run in table.runs
    }
    if len(trainings) == len(table.runs):
        return None
    label = spelled[0][1] + spelled[0][2]
    first = f"*{label}{min((found[3] for found in spelled), key=int)}"
    is_last = all(found.end() == len(found.string) for found in spelled)
    globs = [first] if is_last and table.runs[0].name.endswith(first[1:]) else [f"{first}[!0-9]*"]
    return Ask(
        f"{label}{numbers[0]} to {label}{numbers[-1]} may be workers of one training, and then "
        "they are neither rivals nor repeats. Are they?",
        [
            Answer(f"Yes: compare only {first[1:]} of each.", {"runs": globs}),
            Answer("None of them is a worker.", {"over": list(table.layout.over) or False}),
        ],
    )


def about_repeats(table: RunTable) -> Ask | None:
    """Asks about numbers without a label, and about runs whose settings or names are equal."""
    if table.layout.over or table.has_repeats:
        return None
    answers: dict[frozenset[frozenset[str]], tuple[bool, Answer]] = {}
    for subject, is_likely, choices in _possible_repeats(table):
        for arguments in choices:
            other = _joined_by(table, arguments)
            if other and len(answers) < MOST_ANSWERS - 1:
                groups = frozenset(frozenset(names_of(runs)) for runs in other.groups)
                count = len({run.candidate for run in other.runs})
                text = f"Yes: {subject}. That gives {counted(count, 'candidate')}."
                answers.setdefault(groups, (is_likely, Answer(text, arguments)))
                break
    if not answers:
        return None
    likely = [answer for is_likely, answer in answers.values() if is_likely]
    unlikely = [answer for is_likely, answer in answers.values() if not is_likely]
    none = Answer("None: each run is a candidate of its own.", {"over": False})
    return Ask("Are some of these runs repeats, with other seeds?", [*likely, none, *unlikely])


def _possible_repeats(table: RunTable) -> Iterator[tuple[str, bool, list[dict[str, Any]]]]:
    """Yields what repeats might differ in, whether that is likely, and ways to say so."""
    if stray := repeats.stray_setting(table):
        yield stray.reason, True, [stray.arguments]
    texts = Names(table.runs)
    times = columns.times_pattern(run.stem for run in table.runs)
    can_ignore = table.layout.ignore is None
    for column in texts.word_columns:
        if _may_count_repeats(column) and not _differ_in_steps(texts, column):
            words = column.words()
            label, *others = {_NUMBER.findall(word)[0][0] for word in words}
            choices: list[dict[str, Any]] = []
            before = column.neighbours(-1)
            if label and not others:
                choices.append({"over": [label]})
            elif len(before) == 1 and before <= set(repeats.COUNTERS):
                choices.append({"over": [before.pop()]})
            if can_ignore and not (label or times) and column.neighbours(1) == {""}:
                choices.append({"ignore": repeats.LAST_NUMBER})
            field = free_field(table, "seed", "repeat")
            choices.append({"words": with_words(table, field, words), "over": [field]})
            yield f"{listed(words)} in the names are seeds", _is_seed_like(words), choices
    if can_ignore:
        for subject, pattern in repeats.noise_patterns(table):
            yield f"{subject.lower()} are all that repeats differ in", True, [{"ignore": pattern}]
    if any(run.settings for run in table.runs):
        other = tried(table, {"over": [WHOLE_NAME]})
        is_likely = other is not None and all(
            repeats.have_like_names(runs) for runs in other.groups
        )
        yield "runs whose settings are equal are repeats", is_likely, [{"over": [WHOLE_NAME]}]


def _joined_by(table: RunTable, arguments: dict[str, Any]) -> RunTable | None:
    """Returns the table under some arguments, if they join runs that could be repeats."""
    other = tried(table, arguments)
    if other and (taken := repeats.noise(other)):
        other = tried(other, taken.arguments)
    if other is None or not other.has_repeats or other.clashes or repeats.unlike_settings(other):
        return None
    return other


def _may_count_repeats(column: Column) -> bool:
    """Tells whether a column holds numbers that no word beside them explains."""
    parsed = [_NUMBER.fullmatch(word) for word in column.words()]
    if not all(parsed):
        return False
    labels = {found[1].lower() for found in parsed if found}
    before, after = column.neighbours(-1), column.neighbours(1)
    is_last = all(end == len(text) for text, (_, end) in column.spans.items())
    if labels != {""}:
        is_short = all(len(label) <= 1 or label in repeats.COUNTERS for label in labels)
        return (
            _is_seed_like(column.words())
            and labels.isdisjoint(SETTING_WORDS)
            and (is_short or is_last)
        )
    if before <= SETTING_WORDS or after <= SETTING_WORDS:
        return False
    has_label = len(before) == 1 and before.isdisjoint(("", *repeats.COUNTERS))
    if has_label:
        return _is_seed_like(column.words()) and (
            is_last or _is_set_off(column) or _follows_first_word(column)
        )
    numbers = [int(word) for word in column.words()]
    return not all(number >= 8 and number.bit_count() == 1 for number in numbers)


def _follows_first_word(column: Column) -> bool:
    """Tells whether the word before a number is the first, and so rather a method than a label."""
    if len(column.words()) < 3:  # As in part_1 and part_2.
        return False
    return all(
        len(columns.words_in(text[:start])) == 1 for text, (start, _) in column.spans.items()
    )


def _is_set_off(column: Column) -> bool:
    """Tells whether a slash or two separators stand between a number and the word before it."""
    return all(
        not text[:start][-2:-1].isalnum() or text[start - 1] == "/"
        for text, (start, _) in column.spans.items()
    )


def _is_seed_like(words: list[str]) -> bool:
    numbers = sorted({int(_NUMBER.findall(word)[0][1]) for word in words})
    is_counting = numbers[-1] - numbers[0] < 2 * len(numbers) and numbers[0] <= 1
    is_consecutive = numbers[-1] - numbers[0] == len(numbers) - 1
    is_random = all(number > 100 and number % 10 and number.bit_count() > 1 for number in numbers)
    is_random |= numbers[0] > _GREATEST_SETTING
    return is_counting or is_consecutive or is_random or not _USUAL_SEEDS.isdisjoint(numbers)


def _differ_in_steps(texts: Names, column: Column) -> bool:
    """Tells whether each value's runs begin where another's end, as the rounds of a search do."""
    firsts = [runs[0] for runs in list(texts.runs_by_word(column).values())[:2]]
    curves = sorted(
        filter(None, map(resolving.longest_curve, firsts)), key=lambda curve: curve.start
    )
    return len(curves) == 2 and len(curves[0]) > 1 and curves[1].start > curves[0].end


def _may_be_reruns(apart: RunTable, joined: RunTable) -> bool:
    """Tells whether the candidates that would be joined are alike, and no search's trials."""
    is_search = len(apart.groups) >= LEAST_TRIALS * len(joined.groups) and apart.has_repeats
    return not (is_search or repeats.unlike_settings(joined))


def _files_with_same_steps(run: Run) -> int:
    """Counts the files of a run that span about all of its longest scalar's steps."""
    if all(len(run.tree.loader.listed.get(folder, ())) < 2 for folder in run.folders.values()):
        return 1
    spans = []
    for source in resolving.longest_curve(run).sources[:1]:
        files = [
            file for file in run.tree.run(source.run).each_file() if file.has_scalar(source.tag)
        ]
        spans = [file.series(source.tag).steps[[0, -1]].tolist() for file in files]
    first, last = min((s for s, _ in spans), default=0), max((e for _, e in spans), default=0)
    return sum(end - start >= _SAME_STEPS_SHARE * (last - first) > 0 for start, end in spans)
