"""`Verdict` and `Candidate`: the answer of `compare`, and the forms that it is shown in."""

import collections
import dataclasses
import html
import math
import re
from typing import Any

from scoped_summary.analysis.question import some
from scoped_summary.analysis.tables import Table
from scoped_summary.kinds.hparams import HParams
from scoped_summary.names import printable

_LEAST_DIGITS, _MOST_DIGITS = 4, 9


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One setting, with its repeats.

    Attributes:
        name: What its runs' names share, or else the hyperparameters that set it apart.
        runs: Their names.
        values: The value that each of them gives.
        steps: Each of those values' steps.
        mean: The values' mean.
        std: Their sample standard deviation, which is NaN for a single run.
        low: The lower end of Student's t interval of the mean, likewise.
        high: Its upper end.
        hparams: The hyperparameters that all its runs share.
        could_be_best: Whether no other candidate rules it out.
        shown: The mean of each tag in `show`, or NaN if a run lacks it.
    """

    name: str
    runs: list[str]
    values: list[float]
    steps: list[int]
    mean: float
    std: float
    low: float
    high: float
    hparams: HParams
    could_be_best: bool
    shown: dict[str, float]


@dataclasses.dataclass(frozen=True, repr=False)
class Verdict:
    """Which candidate won, if any did. Printing it gives a table, the answer and the cautions.

    Attributes:
        tag: The scalar that decided.
        confidence: That of the intervals and the tests.
        candidates: Best mean first. NaN is last, and ties go by name.
        cautions: A sentence for each thing that could make this answer mislead.
        unfinished: The runs that have no status while others have one.
        show_split: Where the `shown` values are from, if not from the same folders.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     for seed in range(3):
        ...         writer.run(f"wide/seed={seed}").scalar("loss", 0.2 + seed / 100, step=9)
        ...         writer.run(f"thin/seed={seed}").scalar("loss", 0.5 + seed / 100, step=9)
        >>> ss.compare("runs", "loss", mode="min", over="seed").winner.name
        'wide'
    """

    tag: str
    confidence: float
    candidates: list[Candidate]
    cautions: list[str]
    unfinished: list[str]
    show_split: str | None = None

    @property
    def winner(self) -> Candidate | None:
        """The first candidate, if every other is ruled out."""
        first, *others = self.candidates
        return first if first.could_be_best and not any(c.could_be_best for c in others) else None

    @property
    def sentence(self) -> str:
        """The answer, in plain words."""
        left = [each for each in self.candidates if each.could_be_best]
        level = f"at {100 * self.confidence:g}% confidence"
        if not left:
            return f"No winner: no candidate has a finite {self.tag}."
        if len(self.candidates) == 1:
            return f"{left[0].name!r} is the only candidate."
        if self.winner:
            return f"{left[0].name!r} wins: every other candidate is ruled out {level}."
        if all(len(each.runs) == 1 for each in self.candidates):
            return "No clear winner: with one run each, a lead cannot be told from luck."
        return f"No clear winner: {some(each.name for each in left)} could be best {level}."

    def places(self) -> list[str]:
        """Returns each candidate's rank. Equal means share one, which is marked with `=`."""
        counts = collections.Counter(c.mean for c in self.candidates if not math.isnan(c.mean))
        firsts: dict[float, int] = {}
        return [
            f"{firsts.setdefault(each.mean, rank)}=" if counts[each.mean] > 1 else str(rank)
            for rank, each in enumerate(self.candidates, start=1)
        ]

    def table(self) -> Table:
        """Returns the candidates as text. A `*` marks those that could be best."""
        shown, form = self.shown_headings(), f".{self._digits()}g"
        rows = [
            [
                *(place, "*" if each.could_be_best else "", each.name, str(len(each.runs))),
                f"{each.mean:{form}}",
                f"{each.low:{form}} to {each.high:{form}}" if math.isfinite(each.low) else "-",
                *(f"{number:.4g}" for number in each.shown.values()),
            ]
            for place, each in zip(self.places(), self.candidates, strict=True)
        ]
        headings = ["#", "", "candidate", "n", self.tag, f"{100 * self.confidence:g}% interval"]
        return Table([*headings, *shown], rows, {0, 3, 4, *range(6, 6 + len(shown))})

    def shown_headings(self) -> list[str]:
        """Returns what to call each of the `shown` values."""
        where = "" if self.show_split is None else f" ({self.show_split})"
        return [tag + where for tag in self.candidates[0].shown]

    def to_pandas(self) -> Any:
        """Returns a `DataFrame` with a row for each candidate.

        After the statistics come `shown/TAG` and the hyperparameters, as `hparams/KEY` where a
        name is taken.
        """
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        rows = []
        for each in self.candidates:
            row: dict[str, Any] = {"name": each.name, "n": len(each.runs)}
            row |= {
                key: getattr(each, key) for key in ("mean", "std", "low", "high", "could_be_best")
            }
            row |= {f"shown/{tag}": number for tag, number in each.shown.items()}
            row |= {f"hparams/{k}" if k in row else k: value for k, value in each.hparams.items()}
            rows.append(row)
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"<Verdict on {len(self.candidates):,} candidate(s). {self.sentence}>"

    def __str__(self) -> str:
        return "\n".join((str(self.table()), "", *map(printable, self._closing_lines())))

    def _repr_html_(self) -> str:
        def cells(element: str, texts: Any) -> str:
            # Notebooks would set what stands between dollar signs as mathematics.
            opening = f'<{element} class="mathjax_ignore tex2jax_ignore">'
            return "".join(f"{opening}{html.escape(printable(t))}</{element}>" for t in texts)

        table = self.table()
        rows = [cells("th", table.headings), *(cells("td", row) for row in table.rows)]
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table>{body}</table>{cells('p', self._closing_lines())}"

    def _digits(self) -> int:
        """Returns enough to tell the first two apart, and to spell whole numbers out."""
        numbers = {c.mean for c in self.candidates[:2] if math.isfinite(c.mean)}
        for digits in range(_LEAST_DIGITS, _MOST_DIGITS):
            texts = {f"{number:.{digits}g}" for number in numbers}
            if len(texts) == len(numbers) and not any(re.search(r"e\+0[0-6]", t) for t in texts):
                return digits
        return _MOST_DIGITS

    def _closing_lines(self) -> list[str]:
        return [self.sentence, *(f"Caution: {each}" for each in self.cautions)]
