"""Chooses runs by their hyperparameters, and joins the repeats of each candidate."""

import collections
import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from scoped_summary import names
from scoped_summary.analysis import labels, splits
from scoped_summary.analysis.question import Question, some
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader import Curve

Repeat = tuple[str | None, ...]

# transformers logs where a run is kept among its settings.
_PLACES = ("logging_dir", "output_dir", "run_name")
_SEPARATORS = "_-,. ="
# After the first of these, a "-" may be a number's sign.
_SEPARATOR = re.compile(r"^(-|[_,. =]+)")
# A "." may separate as well, except where an "=" shows that a value follows.
_REPEAT = r"(?:=([0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?)|[_-]?([0-9]+))"


class Group(NamedTuple):
    """A candidate's runs.

    Attributes:
        name: Its name.
        runs: Each run's value for each name in `over`, in natural order.
        hparams: The values that all share.
    """

    name: str
    runs: dict[str, Repeat]
    hparams: HParams


class _Place(NamedTuple):
    """What decides a run's candidate: `"name"`, `"hparams"`, or `"alone"` for neither."""

    decided_by: str
    key: Any
    rest_of_name: str
    repeat: Repeat


def fits(hparams: HParams, where: Mapping[str, Any] | None) -> bool:
    """Tells whether a run has all the wanted values. Text from a command line will do for any."""
    return all(
        key in hparams and _is_same(hparams[key], value) for key, value in (where or {}).items()
    )


def chosen(curves: dict[str, Curve], question: Question) -> dict[str, Curve]:
    """Returns the curves that `where` keeps, of which there must be some."""
    kept = {run: each for run, each in curves.items() if fits(each.hparams, question.where)}
    if kept:
        return kept
    for key, value in (question.where or {}).items():
        seen = [each.hparams[key] for each in curves.values() if key in each.hparams]
        if not seen:
            raise ValueError(f"No run has the hyperparameter {key!r}. {_keys_of(curves)}")
        if not any(_is_same(each, value) for each in seen):
            raise ValueError(
                f"No run has {key} = {value!r}. They have {some(dict.fromkeys(seen))}."
            )
    raise ValueError(f"No run has all of {dict(question.where or {})}. Ask for fewer.")


def group(curves: dict[str, Curve], question: Question) -> tuple[list[Group], list[str]]:
    """Returns the candidates, and cautions about how they were found."""
    if not question.is_grouped:
        return [Group(run, {run: ()}, each.hparams) for run, each in curves.items()], []
    patterns = {
        key: re.compile(rf"(?<![^\W\d_]){re.escape(key)}{_REPEAT}", re.I) for key in question.over
    }
    places = {run: _place(run, curves[run].hparams, patterns, question) for run in curves}
    for index, key in enumerate(question.over):
        if all(place.repeat[index] is None for place in places.values()):
            raise ValueError(
                f"No run has {key!r} in its name or its hyperparameters, as in {key}=3. "
                f"{_keys_of(curves)} If the names hold a bare number, pass "
                f"{question.option('ignore')} a pattern for it."
            )

    members: dict[Hashable, list[str]] = collections.defaultdict(list)
    for run in sorted(curves, key=names.natural_key):
        members[places[run][:2]].append(run)
    shared = [_shared([curves[run].hparams for run in runs]) for runs in members.values()]
    titles = _titles([places[runs[0]] for runs in members.values()], list(members.values()))
    groups = [
        Group(title, {run: places[run].repeat for run in runs}, hparams)
        for title, runs, hparams in zip(titles, members.values(), shared, strict=True)
    ]
    for each in groups if question.over else ():
        _check_repeats(each, question)
    return groups, _cautions(groups, places, curves, question)


def _place(
    run: str, hparams: HParams, patterns: dict[str, re.Pattern[str]], question: Question
) -> _Place:
    name = _without(run, list(question.ignored.finditer(run))) if question.ignored else run
    repeat: list[str | None] = []
    used, needs_hparams = set(_PLACES), False
    for key, pattern in patterns.items():
        spelled = list(pattern.finditer(name))
        if len(spelled) > 1:
            raise ValueError(
                f"The run {run!r} has {key!r} twice, as {some(each[0] for each in spelled)}. Pass "
                f"{question.option('ignore')} a pattern for one of them."
            )
        found = _hparam_for(key, hparams)
        used.add(found or key)
        if spelled:
            repeat.append(re.sub("^0+(?=[0-9])", "", spelled[0][1] or spelled[0][2]))
            name = _without(name, spelled)
        else:
            repeat.append(None if found is None else str(hparams[found]))
            needs_hparams |= found is not None
    name = "/".join(filter(None, name.split("/"))) or "."
    if patterns and not any(each is not None for each in repeat):
        return _Place("alone", run, run, tuple(repeat))
    if not needs_hparams:
        return _Place("name", name, name, tuple(repeat))
    others = sorted((key, repr(value)) for key, value in hparams.items() if key not in used)
    return _Place("hparams", tuple(others), name, tuple(repeat))


def _hparam_for(key: str, hparams: HParams) -> str | None:
    """A nested one, such as `training/seed`, will do if it is the only one."""
    if key in hparams:
        return key
    alike = [each for each in hparams if each.rpartition("/")[2].casefold() == key.casefold()]
    return alike[0] if len(alike) == 1 else None


def _without(name: str, matches: list[re.Match[str]]) -> str:
    """Cuts parts out of a name, with the separators that they leave over."""
    rest, end = "", len(name)
    for match in reversed([each for each in matches if each[0]]):
        rest, before = name[match.end() : end] + rest, name[: match.start()]
        if not before or before[-1] in f"/{_SEPARATORS}":
            rest = _SEPARATOR.sub("", rest)
        end = len(before.rstrip(_SEPARATORS) if rest[:1] in ("", "/") else before)
    return name[:end] + rest


def _titles(places: list[_Place], members: list[list[str]]) -> list[str]:
    """Names a candidate by the rest of its runs' names, or else by what sets it apart."""
    settings = [dict(place.key) for place in places if place.decided_by == "hparams"]
    differing = set(labels.differing_keys(settings))
    claims, titles = names.Claims(), []
    for number, (place, runs) in enumerate(zip(places, members, strict=True)):
        title = place.rest_of_name
        if place.decided_by == "hparams":
            spelled = (f"{key}={_unquoted(value)}" for key, value in place.key if key in differing)
            title = ", ".join(spelled) or runs[0]
        titles.append(claims.claim(number, title)[0])
    return titles


def _unquoted(spelled: str) -> str:
    return spelled[1:-1] if spelled[0] in "'\"" else spelled


def _shared(sets: list[HParams]) -> HParams:
    first, *others = sets
    return {k: v for k, v in first.items() if all(repr(each.get(k)) == repr(v) for each in others)}


def _check_repeats(group: Group, question: Question) -> None:
    seen: dict[Repeat, str] = {}
    for run, repeat in group.runs.items():
        if (other := seen.setdefault(repeat, run)) != run:
            same = ", ".join(
                f"{key} {value}" for key, value in zip(question.over, repeat, strict=True)
            )
            found = {splits.divided(each, group.runs)[1] for each in group.runs}
            remedy = (
                "Choose a split, as with "
                f"{question.option('split', min(found, key=splits.preference))}."
                if len(found) > 1
                else f"Leave one out with {question.read_option('runs')}, or add what tells them "
                f"apart to {question.option('over')}."
            )
            raise ValueError(
                f"The runs {other!r} and {run!r} are one candidate with the same {same}. {remedy}"
            )


def _cautions(
    groups: list[Group], places: dict[str, _Place], curves: dict[str, Curve], question: Question
) -> list[str]:
    cautions = []
    if alone := [run for run, place in places.items() if place.decided_by == "alone"]:
        cautions.append(
            f"There is no {' or '.join(question.over)} in {some(alone)}, so each is a candidate of "
            f"its own. Leave them out with {question.read_option('runs')}, or check "
            f"{question.option('over')}."
        )
    joined: list[str] = []
    for each in groups:
        stems = {re.sub("[0-9]+", "0", places[run].rest_of_name): run for run in each.runs}
        if places[next(iter(each.runs))].decided_by == "hparams" and len(stems) > 1:
            joined += stems.values()
    if joined:
        cautions.append(
            f"The runs {some(joined)} are joined for their equal hyperparameters, but their names "
            f"differ. If that means nothing, pass {question.option('ignore')} a pattern for it. "
            "Otherwise log what differs."
        )
    expected = {
        *_PLACES,
        *(_hparam_for(k, c.hparams) for c in curves.values() for k in question.over),
    }
    varying: dict[str, set[str]] = {}
    for each in groups:
        keys = {key for run in each.runs for key in curves[run].hparams} - each.hparams.keys()
        varying |= {each.name: keys - expected} if keys - expected else {}
    if varying:
        cautions.append(
            f"The runs of {some(varying)} differ in "
            f"{some(sorted(set().union(*varying.values())))}. If those are repeats too, add them "
            f"to {question.option('over')}. Otherwise choose with {question.option('where')}."
        )
    return cautions


def _is_same(stored: Any, wanted: Any) -> bool:
    if stored == wanted or str(stored) == str(wanted):
        return True
    if isinstance(stored, bool):
        return str(stored).lower() == str(wanted).lower()
    try:
        return not isinstance(stored, str) and float(wanted) == stored
    except (TypeError, ValueError):
        return False


def _keys_of(curves: dict[str, Curve]) -> str:
    keys = sorted({key for each in curves.values() for key in each.hparams})
    return f"They have {some(keys)}." if keys else "They have no hyperparameters."
