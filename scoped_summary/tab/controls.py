"""The tab's controls, made from the study's own scalars and columns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scoped_summary.analysis import (
    BAND_KINDS,
    Arguments,
    Question,
    Request,
    Survey,
    Variable,
    labels,
)
from scoped_summary.cli.spelling import as_flags
from scoped_summary.report.options import Options
from scoped_summary.tab.inquiring import Opening

_MOST_CHOICES, _MOST_VALUES_TO_FILTER, _WIDEST_LABEL = 300, 12, 48
_BANDS = ("Confidence interval", "Standard deviation", "Standard error", "Range")
_WEIGHTS = ("0", "0.3", "0.6", "0.8", "0.9", "0.95", "0.99")
_AXIS_WORDS = ("epoch", "step", "sample", "token", "frame")
_MEASURES = {"last": "Last value", "best": "Best value", "mean": "Mean of the curve"}
# The controls that advice may refer to.
_LABELS = {
    "by": "Measure",
    "at": "Compare at",
    "window": "Window",
    "margin": "Margin",
    "looks": "Looks",
    "ideal": "Ideal value",
}


class Control(NamedTuple):
    """A list to choose from or, without `choices`, a box to type a number in.

    Attributes:
        name: Its parameter.
        label: What it is called.
        value: What is in effect.
        choices: The label of each value.
    """

    name: str
    label: str
    value: str
    choices: dict[str, str] | None = None


def controls(opening: Opening, survey: Survey, options: Options) -> dict[str, list[Control]]:
    """Returns the controls under their headings, set to what a survey has."""
    request = survey.request
    candidates = list(dict.fromkeys(run.candidate for run in survey.table.runs))
    question = Question.of({"tag": opening.survey.scalars[0].tag} | request.asked)
    return {
        "Question": list(_of_question(opening, question, candidates)),
        "Runs": list(_of_runs(opening, request)),
        "Curves": list(_of_curves(opening, request, options)),
        "More": [
            Control(name, _LABELS[name], _text(getattr(question, name)))
            for name in ("at", "window", "margin", "looks", "ideal")
        ],
    }


def as_controls(arguments: Arguments) -> str:
    """Spells arguments as the controls that set them, or as flags if there are no such controls."""
    if not arguments.keys() <= _LABELS.keys():
        return as_flags(arguments)
    settings = (
        _LABELS[name] if value is ... else f"{_LABELS[name]}: {_MEASURES.get(str(value), value)}"
        for name, value in arguments.items()
    )
    return labels.joined([f"“{setting}”" for setting in settings])


def _of_question(opening: Opening, question: Question, candidates: list[str]) -> Iterator[Control]:
    scalars = opening.survey.scalars
    yield _select("tag", "Scalar", question.tag, _named(scalar.tag for scalar in scalars))
    splits = [scalar.split for scalar in scalars if scalar.split and scalar.tag == question.tag]
    if splits or question.split:
        yield _select("split", "Split", question.split or ".", _named(splits) | {".": "None"})
    directions = {"min": "Lower is better", "max": "Higher is better"}
    yield _select("mode", "Direction", question.mode or "", directions)
    yield _select("by", _LABELS["by"], str(question.by), _MEASURES)
    yield _select(
        "baseline", "Baseline", question.baseline or ".", {".": "None"} | _named(candidates)
    )


def _of_runs(opening: Opening, request: Request) -> Iterator[Control]:
    layout, columns = request.layout, {each.field: _described(each) for each in opening.variables}
    repeats = {"false": "No repeats"} | columns
    if len(layout.over) == 1:
        over = layout.over[0]
    elif layout.joins_runs:  # No single column says it, so the empty value keeps it as it is.
        over, repeats[""] = "", labels.joined(layout.over) or "A part of the name"
    else:
        over = "false"
    yield _select("over", "Repeats differ in", over, repeats)
    yield _select("across", "Task", layout.across or "false", {"false": "One task"} | columns)
    filters = {
        f"{each.field}={value}": f"{each.name} = {value}"
        for each in opening.variables
        if len(each.values) <= _MOST_VALUES_TO_FILTER and "=" not in each.field
        for value in each.words or each.values
    }
    tests = [f"{key}={value}" for key, value in (layout.where or {}).items()]
    chosen = next((test for test in tests[::-1] if test in filters), "")
    everything = "As the study has it" if opening.survey.request.layout.where else "All runs"
    yield _select("where", "Only", chosen, {"": everything} | filters)


def _of_curves(opening: Opening, request: Request, options: Options) -> Iterator[Control]:
    weights = {"": "Automatic"} | {weight: weight for weight in _WEIGHTS} | {"0": "None"}
    yield _select("smooth", "Smoothing", _text(options.smooth), weights)
    tags = (scalar.tag for scalar in opening.survey.scalars)
    counters = (tag for tag in tags if tag.lower().rstrip("s").endswith(_AXIS_WORDS))
    axes = {"step": "Step", "time": "Time"} | _named(tag for tag in counters if tag != "step")
    yield _select("axis", "Horizontal axis", request.layout.axis or "step", axes)
    scales = {"": "Linear", "true": "Logarithmic"}
    yield _select("log", "Vertical axis", "true" if options.log else "", scales)
    yield _select("band", "Band", options.band, dict(zip(BAND_KINDS, _BANDS, strict=True)))


def _select(name: str, label: str, value: str, choices: dict[str, str]) -> Control:
    offered = dict(list(choices.items())[:_MOST_CHOICES])
    offered.setdefault(value, choices.get(value, value or "Choose"))
    texts = (labels.clipped(labels.shown(text), _WIDEST_LABEL) for text in offered.values())
    return Control(name, label, value, dict(zip(offered, texts, strict=True)))


def _named(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}


def _described(variable: Variable) -> str:
    return f"{variable.name} ({labels.listed(variable.values, 3)})"


def _text(value: object) -> str:
    return "" if value is None else str(value)
