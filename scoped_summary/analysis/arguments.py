"""The arguments of a study and of a question, each declared once.

A field's metadata is what argparse needs for its flag, so the command has no list of its own.
"""

import dataclasses
import decimal
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from scoped_summary import names
from scoped_summary.analysis.advice import Remedy, UsageError, bad_argument
from scoped_summary.reader import Series
from scoped_summary.values.arguments import to_count, to_step

_Declared = TypeVar("_Declared", bound="Declared")

Mode = Literal["min", "max"]
By = Literal["last", "best", "mean"] | Callable[[Series], float]
Statistic = Literal["mean", "iqm"]
Method = Literal["stepwise", "welch"]
Reruns = Literal["latest", "longest", "join"]

SEVERAL: dict[str, Any] = {"action": "extend", "nargs": "+"}


def argument(default: object, summary: str = "", **flag: Any) -> Any:
    """Declares an argument.

    Args:
        default: Its default.
        summary: Its flag's help.
        **flag: More for `add_argument`. `switches` gives a flag with its help for each value
            instead, and `flag` names a flag that differs from the argument.
    """
    return dataclasses.field(default=default, metadata={"help": summary, **flag})


@dataclasses.dataclass
class Declared:
    """A base for dataclasses of arguments, which validate themselves when constructed."""

    @classmethod
    def of(cls: type[_Declared], given: Mapping[str, Any]) -> _Declared:
        """Builds an instance from a mapping of arguments, ignoring unrelated keys."""
        return cls(**{name: given[name] for name in cls.argument_names() if name in given})

    @classmethod
    def argument_names(cls) -> list[str]:
        """Returns the arguments' names."""
        return [field.name for field in dataclasses.fields(cls) if field.init]

    def given(self) -> dict[str, Any]:
        """Returns the arguments that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {
            field.name: value for field, value in values if field.init and value != field.default
        }

    def changed(self: _Declared, arguments: Mapping[str, Any]) -> _Declared:
        """Returns an instance in which some arguments have other values."""
        return self.of(self.given() | dict(arguments))

    def _check_choices(self) -> None:
        for field in dataclasses.fields(self):
            choices = list(field.metadata.get("choices") or field.metadata.get("switches") or ())
            value = getattr(self, field.name)
            is_function = field.name == "by" and callable(value)
            if field.metadata.get("action") == "store_true" and value not in (True, False, None):
                raise bad_argument(field.name, f"must be True or False, but got {value!r:.60}")
            if choices and value != field.default and value not in choices and not is_function:
                if field.default is not None and field.default not in choices:
                    choices.insert(0, field.default)
                *others, last = map(repr, choices)
                raise bad_argument(
                    field.name, f"must be {', '.join(others)} or {last}, but got {value!r:.60}"
                )


@dataclasses.dataclass
class Layout(Declared):
    """The arguments of `Study`, which say what a logdir's folders mean.

    Attributes:
        has_no_repeats: Whether `over` was `False`.
        has_one_task: Whether `across` was `False`.
    """

    runs: Any = argument(None, "only these runs", metavar="GLOB", **SEVERAL)
    exclude: Any = argument(None, "leave out these runs", metavar="GLOB", **SEVERAL)
    where: Mapping[str, Any] | None = argument(
        None, "only runs with such fields; also <, <=, >, >= and !=", metavar="KEY=VALUE", **SEVERAL
    )
    names: str | None = argument(
        None, "how runs' names read, such as '{env}__{method}__{seed}__*'", metavar="TEMPLATE"
    )
    words: Mapping[str, Sequence[str]] | None = argument(
        None,
        "a field whose value is the one of these words that a run's name holds",
        metavar=("FIELD", "WORD"),
        action="append",
        nargs="+",
    )
    ignore: Any = argument(
        None, "parts of names that tell nothing, such as a time", metavar="REGEX"
    )
    rename: Mapping[str, str] | None = argument(
        None, "give a candidate another name", metavar=("OLD", "NEW"), action="append", nargs=2
    )
    over: Sequence[str] = argument(
        (), "join runs that differ only in this, such as seed", metavar="NAME", **SEVERAL
    )
    across: str | None = argument(None, "the field that names the task", metavar="NAME")
    reruns: Reruns | None = argument(
        None, "what counts when a repeat was run again", choices=("latest", "longest", "join")
    )
    axis: str | None = argument(
        None, "measure budgets by 'time' or by a scalar such as epoch", metavar="AXIS"
    )
    scales: Mapping[str, tuple[float, float]] | None = argument(
        None,
        "the values of a task that count as 0 and 1",
        flag="--scale",
        metavar=("TASK", "LOW", "HIGH"),
        action="append",
        nargs=3,
    )
    has_no_repeats: bool = dataclasses.field(default=False, init=False)
    has_one_task: bool = dataclasses.field(default=False, init=False)

    def __post_init__(self) -> None:
        self._check_choices()
        self.runs, self.exclude = names.glob_list(self.runs), names.glob_list(self.exclude)
        given: dict[str, object] = vars(self)
        self.has_no_repeats, self.has_one_task = given["over"] is False, given["across"] is False
        self.over = _name_list(self.over, "over")
        if self.has_one_task:
            self.across = None
        for name in ("names", "across", "axis"):
            if (value := getattr(self, name)) is not None and not (
                value and isinstance(value, str)
            ):
                raise _bad_name(name, f"takes a string that is not empty, but got {value!r:.60}")
        for name in ("where", "rename", "scales", "words"):
            if not isinstance(value := getattr(self, name), Mapping | None):
                raise TypeError(f"{name} takes a mapping, but got {value!r:.60}.")
            setattr(self, name, dict(value) if value else None)
        if not all(new and isinstance(new, str) for new in (self.rename or {}).values()):
            raise bad_argument("rename", "needs a new name for each old one")
        if self.words:
            self.words = {key: _word_list(key, words) for key, words in self.words.items()}
        if self.across in self.over:
            raise UsageError(
                f"{self.across!r} cannot name both the repeats and the tasks. Drop one."
            )
        self._check_scales()
        if self.ignore == "":
            raise bad_argument("ignore", "takes a regular expression, but got an empty one")
        try:
            is_compiled = self.ignore is None or hasattr(self.ignore, "finditer")
            self.ignored = self.ignore if is_compiled else re.compile(self.ignore)
        except re.error as error:
            problem = f"takes a regular expression, and {self.ignore!r} is not one: {error}"
            raise bad_argument("ignore", problem) from None

    def given(self) -> dict[str, Any]:
        """Returns the arguments that differ from their defaults."""
        absent = {"over": self.has_no_repeats, "across": self.has_one_task}
        return super().given() | {name: False for name, is_absent in absent.items() if is_absent}

    @property
    def joins_runs(self) -> bool:
        """Whether several runs can be one candidate."""
        return bool(self.over) or self.ignore is not None or self.names is not None

    @property
    def is_grouped(self) -> bool:
        """Whether any argument groups the runs, by repeat or by task."""
        return self.joins_runs or self.across is not None or self.rename is not None

    @property
    def runs_to_read(self) -> list[str] | None:
        """Globs for the folders that the study needs: its runs, and their splits."""
        if self.runs is None or "." in self.runs or "" in self.runs:
            return None
        return [g for run in self.runs for g in (run, f"{run}/*", f"{names.literal_glob(run)}/*")]

    def _check_scales(self) -> None:
        if self.scales and not self.across:
            raise UsageError("Scales are for tasks.", Remedy({"across": ...}, "to name the task"))
        for task, ends in (self.scales or {}).items():
            pair = list(ends) if isinstance(ends, Iterable) else []
            if not (len(pair) == 2 and all(map(_is_finite, pair)) and pair[0] < pair[1]):
                raise bad_argument(
                    "scales",
                    f"takes a low and a higher number for each task, but {task!r} got {ends!r:.60}",
                )


@dataclasses.dataclass
class Question(Declared):
    """The arguments of `compare`, which say what to compare and how."""

    tag: str
    mode: Mode | None = argument(
        None, switches={"min": "lower is better", "max": "higher is better"}
    )
    split: str | None = argument(None, "use this sub-folder of each run", metavar="S")
    by: By = argument(
        "last",
        switches={
            "best": "take each run's best value, not its last",
            "mean": "take each run's mean: the area under its curve, divided by its length",
        },
    )
    at: int | float | str | None = argument(
        None, "look no further than this step; or 'common'", metavar="STEP", type="number"
    )
    since: int | float | None = argument(
        None, "leave out what came before this step", metavar="STEP", type="number"
    )
    window: int = argument(1, "take the mean of N points", metavar="N", type="count")
    reach: float | None = argument(
        None, "compare the steps that it took to get this good", metavar="VALUE", type="number"
    )
    show: Sequence[str] = argument((), "report these beside it", metavar="TAG", **SEVERAL)
    show_split: str | None = argument(
        None, "take those from this sub-folder; '.' is the run's own", metavar="S"
    )
    statistic: Statistic = argument(
        "mean", "how to sum up a candidate's runs; default: mean", choices=("mean", "iqm")
    )
    baseline: str | None = argument(None, "compare the others with this candidate", metavar="NAME")
    margin: float = argument(
        0, "a difference that is too small to matter", metavar="VALUE", type="number"
    )
    looks: int = argument(
        1, "allow for asking again with more runs: double it each time", metavar="N", type="count"
    )
    ideal: float | str | None = argument(
        "auto",
        "the best value that the tag can take, 'auto' or 'none'",
        metavar="VALUE",
        type="number",
    )
    method: Method = argument(
        "stepwise", "the rule; default: stepwise", choices=("stepwise", "welch")
    )
    paired: bool = argument(False, "test by equal seeds or folds", action="store_true")
    confidence: float = argument(0.95, "default: 0.95", metavar="P", type=float)

    def __post_init__(self) -> None:
        names.check_name(self.tag, "tag")
        self._check_choices()
        for name in ("split", "show_split", "baseline"):
            if getattr(self, name) == "":
                raise bad_argument(name, "takes a name, but got an empty one")
        self.window, self.looks = to_count(self.window, "window"), to_count(self.looks, "looks")
        self.show = _name_list(self.show, "show")
        if not (isinstance(self.at, str) and self.at == "common"):
            self.at = _position(self.at, "at", "a step or 'common'")
        self.since = _position(self.since, "since", "a step")
        self._check_numbers()
        self._check_combination()

    @property
    def sign(self) -> int:
        """1 if lower values are better, or -1 if higher ones are."""
        return -1 if self.mode == "max" and self.reach is None else 1

    def check_against(self, layout: Layout) -> None:
        """Raises if these arguments conflict with the study's."""
        if self.paired and not layout.over:
            raise UsageError("Pairing needs the seeds or folds.", Remedy({"over": "seed"}, ""))
        for name in () if layout.axis else ("at", "since"):
            if isinstance(value := getattr(self, name), float):
                raise bad_argument(name, f"takes a step, which is whole, but got {value}")

    def _check_numbers(self) -> None:
        if not (_is_finite(self.confidence) and 0.5 <= self.confidence < 1):
            problem = f"must be at least 0.5 and below 1, such as 0.95, but got {self.confidence!r}"
            raise bad_argument("confidence", problem)
        if not (_is_finite(self.margin) and self.margin >= 0):
            raise bad_argument("margin", f"must be a number, 0 or more, but got {self.margin!r}")
        if not (self.reach is None or _is_finite(self.reach)):
            raise bad_argument("reach", f"takes a finite number, but got {self.reach!r}")
        if not (self.ideal in (None, "auto") or _is_finite(self.ideal)):
            raise bad_argument("ideal", f"takes a number, 'auto' or None, but got {self.ideal!r}")
        if isinstance(self.at, int | float) and self.since is not None and self.since > self.at:
            raise _conflict({"since": self.since, "at": self.at}, "the start is after the end")

    def _check_combination(self) -> None:
        if self.show_split is not None and not self.show:
            raise UsageError("There is no tag to show.", Remedy({"show": ...}, "with its name"))
        if self.paired and self.statistic == "iqm":
            reason = "each candidate would drop other seeds, which leaves no pairs"
            raise _conflict({"paired": True, "statistic": "iqm"}, reason)
        if self.reach is not None and self.by != "last":
            raise _conflict({"reach": self.reach, "by": self.by}, "each sets the value of a run")
        if self.reach is not None and self.ideal not in (None, "auto"):
            reason = "steps are compared, not the tag's values"
            raise _conflict({"reach": self.reach, "ideal": self.ideal}, reason)
        if self.by == "mean" and self.window > 1:
            reason = "the mean is taken over the whole curve already"
            raise _conflict({"by": "mean", "window": self.window}, reason)


def _conflict(arguments: Mapping[str, object], reason: str) -> UsageError:
    return UsageError("", Remedy(arguments, f"cannot go together: {reason}. Drop one", lead=""))


def _is_finite(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _position(value: Any, name: str, expected: str) -> int | float | None:
    """Returns a step, or a place on another axis, which may be a fraction."""
    if isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
        raise bad_argument(name, f"takes {expected}, but got {value!r}")
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return int(float(value)) if float(value).is_integer() else float(value)
    return None if value is None else to_step(value, name)


def _name_list(given: Any, name: str) -> tuple[str, ...]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    listed = tuple(given) if is_several else (given,) if given else ()
    if not all(isinstance(item, str) and item for item in listed):
        raise _bad_name(name, f"takes a name or a list of them, but got {given!r:.60}")
    return tuple(dict.fromkeys(listed))


def _word_list(field: str, given: Any) -> list[str]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    words = list(dict.fromkeys(map(str, given if is_several else [given])))
    if not (field and isinstance(field, str) and words and all(words)):
        raise bad_argument("words", f"takes a field and its words, but {field!r} got {given!r:.60}")
    return words


class _BadNameError(UsageError, TypeError):
    """An argument is no name. From a command line, that can only mean an empty one."""


def _bad_name(name: str, problem: str) -> _BadNameError:
    return _BadNameError("", Remedy({name: ...}, problem, lead=""))


def to_number(text: str) -> int | float | str | None:
    """Parses a number, also as 1e6 or 1,000,000. Other text is returned as it is."""
    try:
        plain = text if text.startswith("0,") else re.sub(r"(?<=\d),(?=\d{3})", "", text)
        number = decimal.Decimal(plain)
        return int(number) if abs(number) < 2**63 and number == int(number) else float(number)
    except (ArithmeticError, ValueError):
        return None if text.lower() == "none" else text
