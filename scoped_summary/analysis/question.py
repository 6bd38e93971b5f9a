"""What is asked of a logdir, and how to name its arguments to the one who asked."""

import dataclasses
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader import ranking
from scoped_summary.reader.logs import Logs, read
from scoped_summary.values import arguments

_EXAMPLES, _LONGEST_EXAMPLES = 3, 150


@dataclasses.dataclass
class Question:
    """The arguments of `compare`, which describes them. They are checked as this is made.

    Attributes:
        from_command: Whether messages name flags, and not keywords.
    """

    tag: str
    mode: str = "min"
    split: str | None = None
    by: str = "last"
    at: int | str | None = None
    window: int = 1
    over: Sequence[str] = ()
    ignore: str | re.Pattern[str] | None = None
    where: Mapping[str, Any] | None = None
    show: Sequence[str] = ()
    show_split: str | None = None
    paired: bool = False
    confidence: float = 0.95
    from_command: bool = False

    def __post_init__(self) -> None:
        names.check_name(self.tag, "tag")
        self.sign = ranking.sign_for(self.mode, self.by)
        self.window = arguments.to_count(self.window, self.option("window"))
        self.over, self.show = self._names("over"), self._names("show")
        if isinstance(self.at, str) and self.at != "common":
            raise ValueError(f"{self.option('at')} takes a step or 'common', but got {self.at!r}.")
        if not isinstance(self.at, str | None):
            self.at = arguments.to_step(self.at, self.option("at"))
        if not (isinstance(self.confidence, numbers.Real) and 0.5 <= float(self.confidence) < 1):
            raise ValueError(
                f"{self.option('confidence')} must be at least 0.5 and below 1, such as 0.95, but "
                f"got {self.confidence!r}."
            )
        if not isinstance(self.where, Mapping | None):
            raise TypeError(
                f"where takes a mapping of hyperparameters, but got {self.where!r:.60}."
            )
        if self.paired and not self.over:
            raise ValueError(
                f"Pairing needs the seeds or folds. Add {self.option('over', 'seed')}."
            )
        if self.show_split is not None and not self.show:
            raise ValueError(f"{self.option('show_split')} needs a tag. Add {self.option('show')}.")
        try:
            ignored = None if self.ignore is None else re.compile(self.ignore)
        except re.error as error:
            raise ValueError(
                f"{self.option('ignore')} takes a regular expression, and {self.ignore!r} is none: "
                f"{error}."
            ) from None
        self.ignored: re.Pattern[str] | None = ignored

    @property
    def is_grouped(self) -> bool:
        """Whether runs are joined into candidates."""
        return bool(self.over) or self.ignore is not None

    def option(self, name: str, value: object = None) -> str:
        """Spells an argument, with a value if one is given."""
        if not self.from_command:
            return f"{name}=" + ("" if value is None else repr(value).replace("'", '"'))
        return f"--{name.replace('_', '-')}" + (
            "" if value is None or value is True else f" {value}"
        )

    def read_option(self, name: str, value: object = None) -> str:
        """Spells an argument that in Python is `read`'s."""
        return self.option(name, value) + ("" if self.from_command else " in read()")

    def logs_from(self, source: Logs | Logdir) -> Logs:
        """Returns logs as they are, or reads the tags that are asked about."""
        return source if isinstance(source, Logs) else read(source, tags=[self.tag, *self.show])

    def _names(self, field: str) -> tuple[str, ...]:
        given = getattr(self, field)
        is_several = isinstance(given, Iterable) and not isinstance(given, str)
        listed = () if given is None else tuple(given) if is_several else (given,)
        if not all(isinstance(each, str) and each for each in listed):
            raise TypeError(f"{field} takes a name or a list of them, but got {given!r:.60}.")
        return tuple(dict.fromkeys(listed))


def some(items: Iterable[object]) -> str:
    """Names a few things for a message, and counts the rest."""
    listed = [repr(each) for each in items]
    if len(listed) > _EXAMPLES + 1:
        count = 1 if sum(map(len, listed[:_EXAMPLES])) > _LONGEST_EXAMPLES else _EXAMPLES
        listed[count:] = [f"{len(listed) - count:,} more"]
    return " and ".join(filter(None, (", ".join(listed[:-1]), listed[-1])))
