"""A verdict's answer and its next step, in words."""

import collections
import decimal
import math
from collections.abc import Callable, Sequence

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Spelling, in_python
from scoped_summary.analysis.deciding.outcome import Outcome, basis_of, has_repeats
from scoped_summary.analysis.labels import counted

# Gives the label that stands for a candidate's name.
Labeller = Callable[[str], str]

_MOST_TASKS, _MOST_TO_REPEAT = 4, 5
_PHRASES = {
    "better": "better than the baseline",
    "same": "the same, within the margin",
    "worse": "worse",
    "unclear": "unclear",
}


def sentence(outcome: Outcome, label: Labeller = str) -> str:
    """Returns the answer."""
    basis = basis_of(outcome)
    if basis.unreached is not None:
        return f"Nothing can be compared: no run reached {basis.unreached:g}."
    if not outcome.candidates:
        return _summary_of_tasks(outcome, label)
    answer = _against_baseline(outcome, label) if basis.baseline else _among_all(outcome, label)
    if basis.across:
        answer = f"Over {counted(len(outcome.tasks), 'task')}: {_lowered(answer)}"
    if basis.absent_baseline:
        absent = _name(basis.absent_baseline, label)
        answer += f" That leaves out the baseline {absent}, which lacks a task."
    if basis.assumption and not basis.baseline:
        answer += f" This assumes that {basis.assumption}."
    return answer


def advice(outcome: Outcome, spell: Spelling = in_python, label: Labeller = str) -> str:
    """Returns what to do next."""
    basis = basis_of(outcome)
    if basis.unreached is not None:
        return f"Pass {spell({'reach': ...})} a value that some runs get to, or train for longer."
    if basis.absent_baseline:
        return f"Run the baseline {_name(basis.absent_baseline, label)} on every task."
    if not outcome.candidates:
        return _advice_on_tasks(outcome, spell, label)
    if not any(
        math.isfinite(c.mean) for c in outcome.candidates if basis.baseline in (None, c.name)
    ):
        return "Find out why those runs diverged, and run them again."
    if basis.baseline:
        return _advice_on_baseline(outcome, spell, label)
    if outcome.winner:
        return f"Take {_name(outcome.winner.name, label)}."
    leader = _name(basis.leader or outcome.candidates[0].name, label)
    if outcome.is_settled:
        if not outcome.regret:
            return f"Take {leader}: no repeated candidate is likely to be better."
        most = _rounded_up(outcome.regret)
        return f"Take {leader}: no other is likely to be better by more than {most:g}."
    if not outcome.more:
        return "Compare the logs again to see what to run next."
    alternative = ""
    if outcome.regret > 0:
        margin = _rounded_up(outcome.regret)
        alternative = (
            f"Or take {leader} now, and lose at most {margin:g}"
            f"{' on the scale from 0 to 1' if basis.across else ''}: {spell({'margin': margin})} "
            "would settle it."
        )
    elif outcome.regret == 0:
        alternative = f"Or take {leader} now: any {spell({'margin': ...})} above 0 would settle it."
    return _next_steps(outcome, spell, label, alternative)


def scales_note(outcome: Outcome) -> str:
    """Returns the sentence that explains how each task was scaled."""
    basis = basis_of(outcome)
    ends = [
        f"{labels.shown(task)} {labels.number(low)} to {labels.number(high)}"
        for task, (low, high) in basis.scales.items()
    ]
    listed = "; ".join(ends[:6]) + (f"; and {len(ends) - 6:,} more" if len(ends) > 6 else "")
    default = " By default a scale runs from the least to the greatest value of that task's runs."
    return (
        f"Each task is scaled from 0 to 1 ({listed}).{default * bool(basis.default_scales)} The "
        "answer is about these tasks only."
    )


def _among_all(outcome: Outcome, label: Labeller) -> str:
    basis = basis_of(outcome)
    left = [candidate for candidate in outcome.candidates if candidate.could_be_best]
    if not left:
        return f"No winner: no candidate has a finite {outcome.tag}."
    first = _name(left[0].name, label)
    if len(outcome.candidates) == 1:
        return f"{first} is the only candidate."
    if outcome.winner:
        if not any(math.isfinite(rival.mean) for rival in outcome.candidates[1:]):
            return f"{first} wins: no other candidate has a finite {outcome.tag}."
        if basis.lacks_spread:
            return f"{first} wins, but the runs show no spread, so no confidence can be given."
        return f"{first} wins: every other candidate is ruled out {_level(outcome)}."
    if not has_repeats(outcome) or (basis.promising and basis.leader is None):
        return "No clear winner: with one run each, a lead cannot be told from luck."
    is_promising = set(basis.promising).__contains__
    named = [c.name for c in left if len(c.values) > 1 or is_promising(c.name) or not basis.leader]
    if basis.lacks_spread:
        which = "some of the" if any(candidate.std > 0 for candidate in left) else "the"
        answer = f"No clear winner: {_names(named, label)} could be best, and "
        answer += f"{which} runs show no spread."
    elif len(named) > 1:
        answer = f"No clear winner: {_names(named, label)} could be best {_level(outcome)}."
    elif sum(len(candidate.values) > 1 for candidate in outcome.candidates) > 1:
        answer = f"{first} is the best of the repeated candidates, {_level(outcome)}."
    else:
        answer = f"{first} leads, and is the only candidate with repeats."
    if basis.set_aside:
        answer += f" That leaves out {counted(basis.set_aside, 'single run')} that did worse."
    return answer


def _against_baseline(outcome: Outcome, label: Labeller) -> str:
    basis = basis_of(outcome)
    baseline = _name(basis.baseline or "", label)
    if not outcome.differences:
        return f"The baseline {baseline} is the only candidate."
    if not any(math.isfinite(c.mean) for c in outcome.candidates if c.name == basis.baseline):
        return f"Nothing can be compared: the baseline {baseline} has no finite {outcome.tag}."
    by_outcome = _by_outcome(outcome)
    clauses = [
        f"{_names(own, label)} {'is' if len(own) == 1 else 'are'} {phrase}"
        for key, phrase in _PHRASES.items()
        if (own := by_outcome[key])
    ]
    is_tested = any(math.isfinite(difference.low) for difference in outcome.differences.values())
    level = f", {_level(outcome)}" if is_tested and not basis.lacks_spread else ""
    ending = " The runs show no spread, so no confidence can be given." * basis.lacks_spread
    return f"Against {baseline}{level}: {'; '.join(clauses)}.{ending}"


def _advice_on_baseline(outcome: Outcome, spell: Spelling, label: Labeller) -> str:
    basis, by_outcome = basis_of(outcome), _by_outcome(outcome)
    if outcome.is_settled:
        if by_outcome["better"]:
            return f"Take {_name(by_outcome['better'][0], label)} over the baseline."
        by = f" by more than {basis.margin:g}" if basis.margin else ""
        return f"Keep {_name(basis.baseline or '', label)}: no candidate is better{by}."
    alternative = ""
    ends = [abs(end) for name in by_outcome["unclear"] for end in outcome.differences[name][1:3]]
    if all(map(math.isfinite, ends)):
        margin = _rounded_up(max(ends))
        alternative = (
            f"Or, if a difference of {margin:g} does not matter, {spell({'margin': margin})} would "
            "settle it."
        )
    return _next_steps(outcome, spell, label, alternative)


def _next_steps(outcome: Outcome, spell: Spelling, label: Labeller, alternative: str) -> str:
    """Returns the next step, any alternative to it, and the runs to look at."""
    basis, past_ceiling = basis_of(outcome), _past_ceiling(outcome, spell)
    steps = [f"{past_ceiling or _repeats(outcome, label)}."]
    steps += [alternative] if alternative else []
    if basis.wild_runs and not past_ceiling:
        steps.append(f"Look first at {labels.some(basis.wild_runs)}, whose spread keeps this open.")
    return " ".join(steps)


def _by_outcome(outcome: Outcome) -> dict[str, list[str]]:
    found = collections.defaultdict(list)
    for name, difference in outcome.differences.items():
        found[difference.outcome].append(name)
    return found


def _summary_of_tasks(outcome: Outcome, label: Labeller) -> str:
    clauses = []
    for task, own in outcome.tasks.items():
        first, where = _name(own.candidates[0].name, label), labels.quoted(task)
        if not own.candidates[0].could_be_best:
            clauses.append(f"none is finite on {where}")
        elif len(own.candidates) == 1:
            clauses.append(f"{first} is alone on {where}")
        elif len(tied := _tied_for_first(own)) > 1:
            clauses.append(f"{len(tied):,} candidates tie on {where}")
        else:
            clauses.append(
                f"{first} {'wins' if own.winner else 'leads, but not clearly,'} on {where}"
            )
    return (
        "Fewer than two candidates ran on every task, so each task has its own answer: "
        f"{_clauses(clauses)}."
    )


def _advice_on_tasks(outcome: Outcome, spell: Spelling, label: Labeller) -> str:
    by_step = collections.defaultdict(list)
    for task, own in outcome.tasks.items():
        if not own.is_settled:
            by_step[_past_ceiling(own, spell) or _repeats(own, label)].append(task)
    clauses = [f"on {labels.some(tasks)}, {_lowered(step)}" for step, tasks in by_step.items()]
    return f"O{_clauses(clauses)[1:]}." if clauses else "Take each task's own best."


def _clauses(clauses: list[str]) -> str:
    left = len(clauses) - _MOST_TASKS
    return "; ".join(clauses[:_MOST_TASKS]) + (f"; and so on for {left:,} more" if left > 0 else "")


def _tied_for_first(outcome: Outcome) -> list[str]:
    return [c.name for c in outcome.candidates if c.mean == outcome.candidates[0].mean]


def _past_ceiling(outcome: Outcome, spell: Spelling) -> str | None:
    """Returns what to do instead of repeats, if the leaders tie at a ceiling or floor."""
    basis, tied = basis_of(outcome), _tied_for_first(outcome)
    ceiling = next((caution for caution in basis.cautions if caution.kind == "ceiling"), None)
    if not ceiling or len(tied) < 2 or basis.baseline not in (None, *tied):
        return None
    return (
        f"Pass {spell(ceiling.remedies[0].arguments)} to compare whole curves, since more repeats "
        "are unlikely to break the tie"
    )


def _repeats(outcome: Outcome, label: Labeller) -> str:
    by_count = collections.defaultdict(list)
    for name, count in outcome.more.items():
        by_count[count].append(name)
    still_in = {candidate.name for candidate in outcome.candidates if candidate.could_be_best}

    def which(own: list[str]) -> str:
        if len(own) > _MOST_TO_REPEAT and set(own) == still_in:
            return f"each of the {len(own):,} candidates that could be best"
        return "each of " * (len(own) > 1) + _names(own, label, _MOST_TO_REPEAT)

    parts = [f"{counted(count, 'more repeat')} of {which(own)}" for count, own in by_count.items()]
    where = " on each task" if basis_of(outcome).across else ""
    return f"Run {', and '.join(parts) or 'every candidate again'}{where}"


def _rounded_up(value: float) -> float:
    """Rounds a value up to two significant digits."""
    return float(decimal.Context(2, decimal.ROUND_CEILING).create_decimal(repr(value)))


def _level(outcome: Outcome) -> str:
    return f"at {100 * outcome.confidence:g}% confidence"


def _lowered(text: str) -> str:
    return text[0].lower() + text[1:]


def _name(name: str, label: Labeller) -> str:
    return labels.quoted(label(name))


def _names(own: Sequence[str], label: Labeller, most: int = 3) -> str:
    return labels.some(map(label, own), most)
