"""A verdict's answer and its next step, in words."""

import collections
import decimal
import math
from collections.abc import Sequence

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Spelling, in_python
from scoped_summary.analysis.deciding.outcome import Candidate, Outcome
from scoped_summary.analysis.labels import counted

_MOST_TASKS, _MOST_TO_REPEAT, _MOST_EFFECTS = 4, 5, 4
_PHRASES = {
    "better": "better than the baseline",
    "same": "the same, within the margin",
    "worse": "worse",
    "unclear": "unclear",
}


def sentence(outcome: Outcome) -> str:
    """Returns the answer, with what it rests on."""
    if outcome.unreached is not None:
        return f"Nothing can be compared: no run reached {outcome.unreached:g}."
    if obstacle := outcome.obstacle:
        return f"No winner can be named. {obstacle.cause}"
    if not outcome.candidates:
        return _summary_of_tasks(outcome)
    answer = _against_baseline(outcome) if outcome.baseline else _among_all(outcome)
    if outcome.across:
        answer = f"Over {counted(len(outcome.tasks), 'task')}: {_lowered(answer)}"
    return " ".join([answer, *_qualifications(outcome)])


def advice(outcome: Outcome, spell: Spelling = in_python) -> str:
    """Returns what to do next."""
    if outcome.unreached is not None:
        return f"Pass {spell({'reach': ...})} a value that some runs get to, or train for longer."
    if obstacle := outcome.obstacle:
        return obstacle._replace(cause="").worded(spell)
    if outcome.absent_baseline:
        return f"Run the baseline {_name(outcome, outcome.absent_baseline)} on every task."
    if not outcome.candidates:
        return _advice_on_tasks(outcome, spell)
    if not any(_has_value(c) for c in outcome.candidates if outcome.baseline in (None, c.name)):
        return "Find out why those runs diverged, and run them again."
    if outcome.baseline:
        return _advice_on_baseline(outcome, spell)
    if winner := outcome.winner:
        return f"Take {_name(outcome, winner.name)}."
    if outcome.is_settled:
        return _take_leader(outcome)
    if not outcome.more:
        return "Compare the logs again to see what to run next."
    return " ".join(filter(None, [_next_step(outcome, spell), *_further_hints(outcome, spell)]))


def effects(outcome: Outcome) -> list[str]:
    """Returns a sentence for each of the settings that matter most."""
    lines = []
    for setting, (best, *_, worst) in list(outcome.effects.items())[:_MOST_EFFECTS]:
        name, first, last = map(labels.shown, (setting, str(best.value), str(worst.value)))
        if not worst.gap:
            lines.append(f"{name} makes no difference.")
            continue
        lines.append(
            f"{name}: {first} is best, and led {best.wins:,} of {counted(best.sets, 'set')}. "
            f"{last} is worst, {_amount(outcome, worst.gap)} behind the best on average."
        )
    return lines


def scales_note(outcome: Outcome) -> str:
    """Returns the sentence that explains how each task was scaled."""
    ends = [
        f"{labels.shown(task)} {labels.number(low)} to {labels.number(high)}"
        for task, (low, high) in outcome.scales.items()
    ]
    listed = "; ".join(ends[:6]) + (f"; and {len(ends) - 6:,} more" if len(ends) > 6 else "")
    note = f"Each task is scaled from 0 to 1 ({listed})."
    if outcome.default_scales:
        note += " By default a scale runs from the least to the greatest value of that task's runs."
    return f"{note} The answer is about these tasks only."


def _among_all(outcome: Outcome) -> str:
    left = [candidate for candidate in outcome.candidates if candidate.could_be_best]
    if not any(map(_has_value, left)):
        return f"No winner: no candidate has a finite {outcome.tag}."
    first = _name(outcome, left[0].name)
    if len(outcome.candidates) == 1:
        return f"{first} is the only candidate."
    if outcome.winner:
        if not any(map(_has_value, outcome.candidates[1:])):
            return f"{first} wins: no other candidate has a finite {outcome.tag}."
        if outcome.lacks_spread:
            return f"{first} wins, but the runs show no spread, so no confidence can be given."
        others = "repeated candidate" if outcome.set_aside else "candidate"
        return f"{first} wins: every other {others} is ruled out {_level(outcome)}."
    if not outcome.has_repeats or (outcome.promising and outcome.leader is None):
        lead = f"{first} leads"
        if len(tied := _tied_for_first(outcome)) > 1:
            lead = f"{_names(outcome, tied)} tie for the lead"
        return f"No clear winner: {lead}, but with one run each, a lead cannot be told from luck."

    if outcome.past_ceiling and len(tied := _tied_for_first(outcome)) > 1:
        value = labels.number(outcome.candidates[0].mean)
        return f"No clear winner: {_names(outcome, tied)} all get to {value}, which no run passes."
    promising = set(outcome.promising)
    named = [c.name for c in left if len(c.values) > 1 or c.name in promising or c.diverged]
    if outcome.lacks_spread:
        which = "some of the" if any(candidate.std > 0 for candidate in left) else "the"
        return (
            f"No clear winner: {_names(outcome, named)} could be best, and {which} runs show no "
            "spread."
        )
    if len(named) > 1:
        return f"No clear winner: {_names(outcome, named)} could be best {_level(outcome)}."
    if sum(len(candidate.values) > 1 for candidate in outcome.candidates) > 1:
        return (
            f"{_name(outcome, named[0])} is the best of the repeated candidates, {_level(outcome)}."
        )
    return f"{_name(outcome, named[0])} leads, and is the only candidate with repeats."


def _qualifications(outcome: Outcome) -> list[str]:
    """Returns the sentences on what the answer left out, corrected or assumed."""
    notes, candidates = [], outcome.candidates
    if (
        outcome.set_aside
        and outcome.has_repeats
        and (not outcome.baseline or _is_settled_without_singles(outcome))
    ):
        notes.append(f"That leaves out {counted(outcome.set_aside, 'single run')} that did worse.")
    is_baseline_single = any(c.name == outcome.baseline and len(c.values) == 1 for c in candidates)
    if is_baseline_single and outcome.has_repeats:
        notes.append("The baseline has one run, so no difference can be tested.")
    if outcome.absent_baseline:
        absent = _name(outcome, outcome.absent_baseline)
        notes.append(f"That leaves out the baseline {absent}, which lacks a task.")
    diverged = [candidate for candidate in candidates if candidate.diverged]
    if diverged and any(map(_has_value, candidates)):
        count = sum(candidate.diverged for candidate in diverged)
        total = sum(len(candidate.values) for candidate in diverged)
        runs = (
            f"{count:,} of the {total:,} runs"
            if total > count
            else f"The {'runs' if count > 1 else 'run'}"
        )
        notes.append(f"{runs} of {_names(outcome, [each.name for each in diverged])} diverged.")
    if any(candidate.search_run for candidate in candidates):
        notes.append(
            "Only the fresh repeats were tested, since a trial's run in the search flatters it."
        )
    if outcome.folds > 1 and outcome.has_repeats:
        notes.append(
            f"The {outcome.folds:,} folds share training data, so the errors are widened by Nadeau "
            "and Bengio's correction."
        )
    if sparsest := outcome.sparsest or next(
        (own.sparsest for own in outcome.tasks.values() if own.sparsest), None
    ):
        notes.append(
            f"{_name(outcome, sparsest)} logged far less often, so the others were judged at the "
            "points nearest to its steps."
        )
    if outcome.assumption and not outcome.baseline:
        notes.append(f"This assumes that {outcome.assumption}.")
    return notes


def _against_baseline(outcome: Outcome) -> str:
    baseline = _name(outcome, outcome.baseline or "")
    if not outcome.differences:
        return f"The baseline {baseline} is the only candidate."
    if not any(_has_value(c) for c in outcome.candidates if c.name == outcome.baseline):
        return f"Nothing can be compared: the baseline {baseline} has no finite {outcome.tag}."
    by_outcome = _by_outcome(outcome)
    if _is_settled_without_singles(outcome) and len(by_outcome) > 1:
        del by_outcome["unclear"]
    clauses = [
        f"{_names(outcome, own)} {'is' if len(own) == 1 else 'are'} {phrase}"
        for key, phrase in _PHRASES.items()
        if (own := by_outcome[key])
    ]
    if outcome.lacks_spread:
        return (
            f"Against {baseline}: {'; '.join(clauses)}. The runs show no spread, so no confidence "
            "can be given."
        )
    is_tested = any(math.isfinite(difference.low) for difference in outcome.differences.values())
    return f"Against {baseline}{f', {_level(outcome)}' if is_tested else ''}: {'; '.join(clauses)}."


def _is_settled_without_singles(outcome: Outcome) -> bool:
    """Tells whether all that is unclear against the baseline is trials that lost a search."""
    return outcome.is_settled and "unclear" in _by_outcome(outcome)


def _take_leader(outcome: Outcome) -> str:
    leader = _name(outcome, outcome.leader or outcome.candidates[0].name)
    if not outcome.regret:
        return f"Take {leader}: no repeated candidate is likely to be better."
    return f"Take {leader}: {_at_worst(outcome)}."


def _next_step(outcome: Outcome, spell: Spelling) -> str:
    if past_ceiling := _past_ceiling(outcome, spell):
        return f"{past_ceiling}."
    leader = _name(outcome, outcome.leader or outcome.candidates[0].name)
    margin = _rounded_up(outcome.regret) if outcome.regret > 0 else None
    if not outcome.is_worth_running and outcome.regret == 0:
        return (
            f"The leaders tie, and more {outcome.repeat_word}s would not part them. Take {leader}."
        )
    if not outcome.is_worth_running:
        stake = f": {_at_worst(outcome)}" if margin else ""
        return (
            f"More {outcome.repeat_word}s would cost much and settle little. Take {leader}{stake}."
        )
    step = _repeats(outcome)
    if outcome.leader is None:
        return f"{step}."
    step += f", and ask again with {spell({'looks': 2 * outcome.looks})}."
    if margin and outcome.regret_after > 0:
        after = labels.number(outcome.regret_after, 2)
        step += (
            f" That would cut the most that you can lose from {_amount(outcome, margin)} to about "
            f"{after}."
        )
    if margin:
        return f"{step} Or take {leader} now: {spell({'margin': margin})} would settle it."
    if outcome.regret == 0 and not any(c.diverged and c.could_be_best for c in outcome.candidates):
        return f"{step} Or take {leader} now: any {spell({'margin': ...})} above 0 would settle it."
    return step


def _further_hints(outcome: Outcome, spell: Spelling) -> list[str]:
    hints = []
    if outcome.wild_runs:
        hints.append(
            f"Look first at {labels.some(outcome.wild_runs)}, whose spread keeps this open."
        )
    if (ideal := outcome.helpful_ideal) is not None and not outcome.baseline:
        side = "below" if outcome.is_lower_better else "above"
        hints.append(
            f"If {outcome.tag} cannot be {side} {ideal:g}, {spell({'ideal': int(ideal)})} would "
            "rule more out."
        )
    return hints


def _advice_on_baseline(outcome: Outcome, spell: Spelling) -> str:
    by_outcome = _by_outcome(outcome)
    if outcome.is_settled:
        if by_outcome["better"]:
            return f"Take {_name(outcome, by_outcome['better'][0])} over the baseline."
        by = f" by more than {_amount(outcome, outcome.margin)}" if outcome.margin else ""
        return f"Keep {_name(outcome, outcome.baseline or '')}: no candidate is better{by}."
    if past_ceiling := _past_ceiling(outcome, spell):
        return f"{past_ceiling}."
    steps = [f"{_repeats(outcome)}, and ask again with {spell({'looks': 2 * outcome.looks})}."]
    if not outcome.is_worth_running:
        steps = [f"More {outcome.repeat_word}s would cost much and settle little."]
    still_open = [name for name in by_outcome["unclear"] if name in outcome.more]
    ends = [abs(end) for name in still_open for end in outcome.differences[name][1:3]]
    if ends and all(map(math.isfinite, ends)):
        margin = _rounded_up(max(ends))
        scale = " in the scaled mean" if outcome.across else ""
        steps.append(
            f"If a difference of {_amount(outcome, margin)}{scale} does not matter, "
            f"{spell({'margin': margin})} would settle it now."
        )
    return " ".join([*steps, *_further_hints(outcome, spell)])


def _at_worst(outcome: Outcome) -> str:
    amount = _amount(outcome, _rounded_up(outcome.regret))
    if outcome.unit:
        return f"at worst, it takes {amount} more than the best candidate, on average"
    measure = outcome.measure or outcome.tag
    quantity = measure if measure.startswith(("mean ", "scaled ")) else f"mean {measure}"
    side = {True: "above", False: "below", None: "from"}[outcome.is_lower_better]
    return f"at worst, its {labels.shown(quantity)} is {amount} {side} the best candidate's"


def _amount(outcome: Outcome, amount: float) -> str:
    """Formats a difference between values, with its unit if it has one."""
    number = f"{amount:,.0f}" if 100 <= amount < 1e9 else labels.number(amount, 3)
    return f"{number} {labels.shown(outcome.unit)}" if outcome.unit else number


def _by_outcome(outcome: Outcome) -> dict[str, list[str]]:
    names = collections.defaultdict(list)
    for name, difference in outcome.differences.items():
        names[difference.outcome].append(name)
    return names


def _summary_of_tasks(outcome: Outcome) -> str:
    clauses = []
    for task, own in outcome.tasks.items():
        first, where = _name(own, own.candidates[0].name), labels.quoted(task)
        if not any(map(_has_value, own.candidates)):
            clauses.append(f"none is finite on {where}")
        elif len(own.candidates) == 1:
            clauses.append(f"{first} is alone on {where}")
        elif len(tied := _tied_for_first(own)) > 1:
            clauses.append(f"{len(tied):,} candidates tie on {where}")
        elif own.winner:
            clauses.append(f"{first} wins on {where}")
        else:
            clauses.append(f"{first} leads on {where}, but not clearly")
    return (
        "Fewer than two candidates ran on every task, so each task has its own answer: "
        f"{_clauses(clauses)}."
    )


def _advice_on_tasks(outcome: Outcome, spell: Spelling) -> str:
    by_step = collections.defaultdict(list)
    for task, own in outcome.tasks.items():
        if own.is_settled:
            continue
        leader = _name(own, own.leader or own.candidates[0].name)
        step = _repeats(own) if own.is_worth_running else f"Take {leader}"
        by_step[_past_ceiling(own, spell) or step].append(task)
    clauses = [f"on {labels.some(tasks)}, {_lowered(step)}" for step, tasks in by_step.items()]
    if not clauses:
        return "Take each task's own best."
    again = f" After more runs, ask with {spell({'looks': 2 * outcome.looks})}."
    is_running = any(step.startswith("Run") for step in by_step) and any(
        own.leader for own in outcome.tasks.values()
    )
    return f"O{_clauses(clauses)[1:]}.{again if is_running else ''}"


def _clauses(clauses: list[str]) -> str:
    left = len(clauses) - _MOST_TASKS
    return "; ".join(clauses[:_MOST_TASKS]) + (f"; and so on for {left:,} more" if left > 0 else "")


def _tied_for_first(outcome: Outcome) -> list[str]:
    return [c.name for c in outcome.candidates if c.mean == outcome.candidates[0].mean]


def _past_ceiling(outcome: Outcome, spell: Spelling) -> str | None:
    """Returns what to do instead of repeats, if the leaders tie at a ceiling or floor."""
    tied = _tied_for_first(outcome)
    if not outcome.past_ceiling or len(tied) < 2 or outcome.baseline not in (None, *tied):
        return None
    return (
        f"Pass {spell(outcome.past_ceiling)} to compare whole curves, since more "
        f"{outcome.repeat_word}s are unlikely to break the tie"
    )


def _repeats(outcome: Outcome) -> str:
    by_count = collections.defaultdict(list)
    for name, count in outcome.more.items():
        by_count[count].append(name)
    still_in = {candidate.name for candidate in outcome.candidates if candidate.could_be_best}

    def which(own: list[str]) -> str:
        if len(own) > _MOST_TO_REPEAT and set(own) == still_in:
            return f"each of the {len(own):,} candidates that could be best"
        listed = _names(outcome, own, _MOST_TO_REPEAT)
        return f"each of {listed}" if len(own) > 1 else listed

    def how_many(count: int) -> str:
        if outcome.folds > 1 and count % outcome.folds == 0:
            repeats = counted(count // outcome.folds, "more repeat")
            return f"{repeats} of all {outcome.folds:,} folds for"
        word = "run" if outcome.folds > 1 else outcome.repeat_word
        return f"{counted(count, f'more {word}')} of"

    parts = [f"{how_many(count)} {which(own)}" for count, own in by_count.items()]
    where = " on each task" if outcome.across else ""
    return f"Run {', and '.join(parts) or 'every candidate again'}{where}"


def _has_value(candidate: Candidate) -> bool:
    return any(map(math.isfinite, candidate.values))


def _rounded_up(value: float) -> float:
    """Rounds a value up to two significant digits."""
    rounded = float(decimal.Context(2, decimal.ROUND_CEILING).create_decimal(repr(value)))
    return int(rounded) if rounded.is_integer() and rounded < 1e15 else rounded


def _level(outcome: Outcome) -> str:
    return f"at {100 * outcome.confidence:g}% confidence"


def _lowered(text: str) -> str:
    return text[0].lower() + text[1:]


def _name(outcome: Outcome, name: str) -> str:
    return labels.quoted(outcome.short_name(name))


def _names(outcome: Outcome, names: Sequence[str], most: int = 3) -> str:
    return labels.some(map(outcome.short_name, names), most)
