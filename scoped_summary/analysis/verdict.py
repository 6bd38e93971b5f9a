"""`Verdict`: the answer of `compare`, and the forms that it is shown in."""

import dataclasses
import html
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from scoped_summary import errors
from scoped_summary.analysis import documents, labels, sentences, standings, tables
from scoped_summary.analysis.advice import Caution, in_python
from scoped_summary.analysis.deciding.outcome import Candidate, Difference, Outcome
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
        candidates: Best mean first, and ties by name. One that diverged is last, unless it wins.
            After a search, the confirmed ones come before the trials. With tasks, the candidates
            that have them all, with their scaled values; or none, if there are not two such.
        cautions: A sentence for each thing that could make this answer mislead.
        unfinished: The runs that have no status while others have one.
        show_split: Where the `shown` values are from, if not from the same folders.
        regret: The leader is within this of the best, at the confidence. It is NaN if that cannot
            be said.
        is_settled: Whether there is a winner, or `regret` is within the margin. With a baseline,
            whether no difference is unclear.
        more: How many further repeats to run of each candidate. It is empty once settled.
        regret_after: The `regret` to expect once `more` has been run and `looks` is doubled, if
            the means and spreads stay.
        effects: For each setting, how its values do among candidates that differ in it alone.
            Each is a `value`, its mean `gap` behind the best of such sets, the `wins` among
            them and the number of `sets`. The setting that matters most comes first.
        differences: With a baseline, how each other candidate compares with it.
        tasks: With `across`, the verdict on each task.

    Examples:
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

    def to_dict(self) -> dict[str, Any]:
        """Returns all that the verdict says, in JSON's types.

        It has the attributes, with `winner` as a name or `None`, and `sentence` and `advice`. A
        number that is not finite becomes `None`.
        """
        return documents.document(self, in_python)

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
                if verdict.baseline:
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
        if self.saved_from:
            yield f"Using the saved study in {self.saved_from}."
        for section in sections(self):
            if section.heading:
                yield section.heading
            if section.top:
                yield standings.table(section.verdict, section.top)
            yield from section.lines
            if section.verdict is not self:
                yield ""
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
    for task, own in verdict.tasks.items():
        yield _section(f"{verdict.across} = {labels.shown(task)}", own, top, has_effects=False)
    heading = "All tasks" if verdict.tasks and verdict.candidates else None
    yield _section(heading, verdict, top, has_effects=True)


def verdict_of(outcome: Outcome, short_names: Mapping[str, str] | None = None) -> Verdict:
    """Returns an outcome as a verdict, in which each candidate has one short name."""
    if short_names is None:
        short_names = labels.short_names(outcome.all_names())
    tasks = {task: verdict_of(own, short_names) for task, own in outcome.tasks.items()}
    attributes: dict[str, Any] = vars(outcome) | {"tasks": tasks, "short_names": short_names}
    return Verdict(**attributes)


def with_checks(
    verdict: Verdict,
    checks: Sequence[Caution],
    unfinished: list[str],
    saved_from: str | None = None,
) -> Verdict:
    """Attaches cautions to a verdict. Each task gets those about its own runs, or about all."""
    tasks = {}
    for task, own in verdict.tasks.items():
        runs = {run for candidate in own.candidates for run in candidate.runs}
        about_task = [each for each in checks if each.withholds or not runs.isdisjoint(each.runs)]
        tasks[task] = with_checks(own, about_task, [run for run in unfinished if run in runs])
    cautions = [caution.worded(in_python) for caution in checks]
    verdict = dataclasses.replace(
        verdict,
        checks=checks,
        cautions=cautions,
        unfinished=unfinished,
        tasks=tasks,
        saved_from=saved_from,
    )
    if not verdict.obstacle:
        return verdict
    return dataclasses.replace(
        verdict, is_settled=False, more={}, regret=math.nan, regret_after=math.nan
    )


def _section(
    heading: str | None, verdict: Verdict, top: int | None, *, has_effects: bool
) -> Section:
    count = len(verdict.candidates[: top or standings.usual_length(verdict)])
    lines = []
    if not top and count < len(verdict.candidates):
        lines.append(f"These are the best {count} of {len(verdict.candidates):,} candidates.")
    if has_effects and verdict.effects:
        lines.append("Which setting matters, in sets of candidates that differ in it alone:")
        lines += (f"- {line}" for line in sentences.effects(verdict))
    if verdict.tasks and verdict.candidates:
        lines.append(sentences.scales_note(verdict))
    return Section(heading, verdict, count, [*lines, verdict.sentence])
