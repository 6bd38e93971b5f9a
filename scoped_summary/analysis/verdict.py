"""`Verdict`: the answer of `compare`, and the forms that it is shown in."""

import dataclasses
import html
from collections.abc import Iterable, Iterator
from typing import Any

from scoped_summary import errors
from scoped_summary.analysis import labels, sentences, standings, tables
from scoped_summary.analysis.deciding.outcome import Candidate, Difference, Outcome, basis_of
from scoped_summary.analysis.tables import Table
from scoped_summary.names import printable

# Pickles from 0.2 look for `Candidate` in this module.
__all__ = ["Candidate", "Difference", "Verdict"]

_STATISTICS = ("mean", "std", "low", "high", "could_be_best")


@dataclasses.dataclass(frozen=True, repr=False)
class Verdict(Outcome):
    """Which candidate won, if any did, and what to do next. Printing it gives all of that.

    Attributes:
        tag: The scalar that decided.
        confidence: That of the intervals and the tests.
        candidates: Best mean first. NaN is last, and ties go by name. With tasks, the candidates
            that have them all, with their scaled values; or none, if there are not two such.
        cautions: A sentence for each thing that could make this answer mislead.
        unfinished: The runs that have no status while others have one.
        show_split: Where the `shown` values are from, if not from the same folders.
        regret: The leader is within this of the best, at the confidence. It is NaN if that cannot
            be said.
        is_settled: Whether there is a winner, or `regret` is within the margin. With a baseline,
            whether no difference is unclear.
        more: How many further repeats to run of each candidate. It is empty once settled.
        differences: With a baseline, how each other candidate compares with it.
        tasks: With `across`, the verdict on each task.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     for seed in range(3):
        ...         writer.run(f"wide/seed={seed}").scalar("loss", 0.2 + seed / 100, step=9)
        ...         writer.run(f"thin/seed={seed}").scalar("loss", 0.5 + seed / 100, step=9)
        >>> verdict = ss.compare("runs", "loss", mode="min", over="seed")
        >>> verdict.winner.name, verdict.advice
        ('wide', "Take 'wide'.")
    """

    tasks: dict[str, "Verdict"] = dataclasses.field(default_factory=dict)

    @property
    def sentence(self) -> str:
        """The answer, in plain words."""
        return sentences.sentence(self)

    @property
    def advice(self) -> str:
        """What to do next: take a candidate, or run the repeats in `more`."""
        return sentences.advice(self)

    def table(self) -> Table:
        """Returns the candidates as text. A `*` marks those that could be best."""
        return standings.table(self)

    def shown_headings(self) -> list[str]:
        """Returns what to call each of the `shown` values."""
        return list(standings.shown_headings(self).values())

    def to_latex(self) -> str:
        """Returns a booktabs table of mean ± standard deviation, with a column for each task.

        The candidates that could be best are bold.
        """
        return tables.latex(standings.for_paper(self))

    def to_markdown(self) -> str:
        """Returns the table of `to_latex` as Markdown."""
        return tables.markdown(standings.for_paper(self))

    def to_pandas(self) -> Any:
        """Returns a `DataFrame` with a row for each candidate.

        After the statistics come any difference from the baseline, `shown/TAG`, and the
        hyperparameters, as `hparams/KEY` where a name is taken. With tasks there is a `task`
        column, which is null in the rows over all tasks.
        """
        pd, rows = errors.import_optional("pandas", "to_pandas"), []
        for task, verdict in (*self.tasks.items(), (None, self)):
            for candidate in verdict.candidates:
                row: dict[str, Any] = {"task": task} if self.tasks else {}
                row |= {"name": candidate.name, "n": len(candidate.values)}
                row |= {key: getattr(candidate, key) for key in _STATISTICS}
                if basis_of(verdict).baseline:
                    difference = verdict.differences.get(candidate.name) or (None,) * 5
                    keys = (f"difference/{key}" for key in Difference._fields)
                    row |= zip(keys, difference, strict=True)
                row |= {f"shown/{tag}": number for tag, number in candidate.shown.items()}
                row |= {f"hparams/{k}" if k in row else k: v for k, v in candidate.hparams.items()}
                rows.append(row)
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"<Verdict on {len(self.candidates):,} candidate(s). {self.sentence}>"

    def __str__(self) -> str:
        blocks = (f"{b}\n" if isinstance(b, Table) else printable(b) for b in self._blocks())
        return "\n".join(blocks)

    def _repr_html_(self) -> str:
        def cells(element: str, texts: Iterable[str]) -> str:
            # Notebooks would set what stands between dollar signs as mathematics.
            opening = f'<{element} class="mathjax_ignore tex2jax_ignore">'
            return "".join(f"{opening}{html.escape(printable(t))}</{element}>" for t in texts)

        def grid(table: Table) -> str:
            rows = [cells("th", table.headings), *(cells("td", row) for row in table.rows)]
            return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

        blocks = filter(None, self._blocks())
        return "".join(grid(b) if isinstance(b, Table) else cells("p", [b]) for b in blocks)

    def _blocks(self) -> Iterator[Table | str]:
        for section in sections(self):
            yield from [section.heading] if section.heading else ()
            yield from [standings.table(section.verdict, section.top)] if section.top else ()
            yield from section.lines
            yield from [""] if section.verdict is not self else ()
        yield from (f"Caution: {caution}" for caution in self.cautions)
        yield self.advice


@dataclasses.dataclass(frozen=True)
class Section:
    """One table of a printed verdict.

    Attributes:
        heading: The line above it, if there are tasks.
        verdict: What it shows.
        top: How many rows it has.
        lines: The sentences below it.
    """

    heading: str | None
    verdict: Verdict
    top: int
    lines: list[str]


def sections(verdict: Verdict, top: int | None = None) -> Iterator[Section]:
    """Yields a section for each task, and then the one for the whole verdict."""
    across = basis_of(verdict).across
    headed = [(f"{across} = {labels.shown(task)}", own) for task, own in verdict.tasks.items()]
    for heading, own in (
        *headed,
        ("All tasks" if headed and verdict.candidates else None, verdict),
    ):
        count = len(own.candidates[: top or standings.usual_length(own)])
        lines = []
        if not top and count < len(own.candidates):
            lines.append(f"These are the best {count} of {len(own.candidates):,} candidates.")
        if own.tasks and own.candidates:
            lines.append(sentences.scales_note(own))
        yield Section(heading, own, count, [*lines, own.sentence])
