"""The saved study: a YAML file that says what a logdir's folders mean, and what to ask of them.

It is data from anyone. Each value is read as text and converted by its argument's type, so nothing
in it is constructed or run.
"""

import dataclasses
import difflib
import math
import numbers
import os
import posixpath
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from scoped_summary.analysis.advice import READ_ONLY, UsageError
from scoped_summary.analysis.arguments import Declared, Layout, Question, to_number
from scoped_summary.analysis.study import fields
from scoped_summary.events.filenames import is_event_file
from scoped_summary.events.logdir import Logdir, open_storage
from scoped_summary.events.storage import Storage

FILE_NAME = "scoped-summary.yaml"

# True for the logdir's own file if it has one, False for none, or the path of a file.
Source = bool | Logdir

_MOST_BYTES, _MOST_DEPTH = 1 << 18, 6
_HEADER = "# What this logdir's folders mean. scoped-summary reads it, and you may edit it.\n"
_NULLS = ("", "~", "null", "none")
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_COUNTED_REPEAT = re.compile(r"\{,?(\d+)(?:,(\d*))?\}")
_MOST_PATTERN_LENGTH, _MOST_COUNTED_REPEATS = 2000, 1_000_000
_MATCH_SECS, _SPARE_SECS, _USUAL_MATCH_SECS = 0.5, 1.0, 0.0005


class Saved(NamedTuple):
    """A saved study's arguments for `Study` and `read`, those for `compare`, and where it is."""

    arguments: dict[str, Any]
    question: dict[str, Any]
    location: str | None = None


class TimedPattern:
    """A regular expression that raises an error instead of taking long over a name."""

    def __init__(self, pattern: str) -> None:
        import regex

        counts = (
            max(1, *map(int, filter(None, each))) for each in _COUNTED_REPEAT.findall(pattern)
        )
        if len(pattern) > _MOST_PATTERN_LENGTH or math.prod(counts) > _MOST_COUNTED_REPEATS:
            raise ValueError("ignore is too large a pattern. Shorten it")
        try:
            self._compiled = regex.compile(pattern)
        except (regex.error, RecursionError) as error:
            raise ValueError(f"ignore takes a regular expression, but: {error}") from None
        self.pattern = pattern
        self._spare_secs = _SPARE_SECS

    def finditer(self, name: str) -> Iterator[Any]:
        """Returns the matches in a name."""
        started = time.thread_time()
        try:
            matches = list(self._compiled.finditer(name, timeout=_MATCH_SECS))
        except TimeoutError:
            self._spare_secs = -math.inf
        self._spare_secs += _USUAL_MATCH_SECS - (time.thread_time() - started)
        if self._spare_secs < 0:
            raise UsageError(
                f"The saved study's pattern {self.pattern!r:.80} for ignore takes too long on the "
                f"name {name!r:.80}. Simplify it."
            )
        return iter(matches)


def load(logdir: Logdir, source: Source, *, may_be_absent: bool = False) -> Saved:
    """Reads a saved study.

    Raises:
        OSError: If a file that was named is not there, or the file cannot be read.
        ValueError: If it is malformed. The message names the file and the cause.
    """
    if source is False:
        return Saved({}, {})
    storage, name = _place(logdir, source)
    location = storage.locate(name)
    try:
        size, _ = storage.stat(name)
    except (FileNotFoundError, NotADirectoryError):
        if source is True or may_be_absent:
            return Saved({}, {})
        raise
    try:
        if size > _MOST_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {_MOST_BYTES:,}")
        content = _parse(storage.read(name, 0, size) if size else b"")
        question = from_texts(_mapping(content.pop("question", {}), "question"), Question)
        arguments = from_texts(content, Layout, others=(*READ_ONLY, "question"))
        # An empty value leaves the default, though no ideal is a choice of its own.
        arguments = {key: value for key, value in arguments.items() if value is not None}
        question = {k: v for k, v in question.items() if v is not None or k == "ideal"}
        Layout.of(arguments)
        Question.of({"tag": "*"} | question)
    except (TypeError, ValueError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise UsageError(f"The saved study {location} cannot be used: {reason:.400}.") from None
    return Saved(arguments, question, location)


def save(logdir: Logdir, source: Source, saved: Saved) -> str:
    """Writes a study whole or not at all, and returns where."""
    storage, name = _place(logdir, source or True)
    storage.write_whole(name, as_text(saved).encode())
    return storage.locate(name)


def as_text(saved: Saved) -> str:
    """Returns a study as its file has it.

    Raises:
        ValueError: If an argument is a function, which a file cannot hold.
    """
    import yaml

    content = {key: _plain(key, value) for key, value in saved.arguments.items()}
    if saved.question:
        content["question"] = {key: _plain(key, value) for key, value in saved.question.items()}
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 100}
    lines = [
        yaml.safe_dump(
            {key: value},
            default_flow_style=None if isinstance(value, dict | list) else False,
            **options,
        )
        for key, value in content.items()
    ]
    return _HEADER + "".join(lines)


def _place(logdir: Logdir, source: Source) -> tuple[Storage, str]:
    path = os.fspath(logdir if isinstance(source, bool) else source)
    folder, name = posixpath.split(path.replace(os.sep, "/"))
    if source is not True:
        return open_storage(folder or "."), name
    is_one_file = is_event_file(name) and not os.path.isdir(path)
    return open_storage((folder or ".") if is_one_file else path), FILE_NAME


def _plain(key: str, value: Any) -> Any:
    """Returns an argument's value in YAML's own types."""
    if isinstance(value, fields.Condition):
        return {sign: _plain(key, fields.canonical(bound)) for sign, bound in value.comparisons}
    if hasattr(value, "pattern"):
        is_caseless = getattr(value, "flags", 0) & re.IGNORECASE and "(?i" not in value.pattern
        return f"(?i){value.pattern}" if is_caseless else value.pattern
    if callable(value):
        raise UsageError(f"{key} holds a function, which cannot be saved. Pass it in the call.")
    if isinstance(value, Mapping):
        return {str(name): _plain(key, each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        items = [_plain(key, each) for each in value]
        return items[0] if len(items) == 1 and key in ("over", "show") else items
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value if value is None else fields.plain(value)


def _parse(data: bytes) -> dict[str, Any]:
    """Returns a file's mappings and lists, with every value as text."""
    import yaml

    try:
        depth = 0
        for event in yaml.parse(data, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent):
                raise ValueError(f"*{event.anchor} would be an alias. Put a glob in quotes")
            if depth > _MOST_DEPTH:
                raise ValueError("it nests lists or mappings too deeply")
        root = yaml.compose(data, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not YAML: {error}") from None
    return _mapping({} if root is None else _content(root), "the file")


def _content(node: Any) -> Any:
    if node.id == "scalar":
        return node.value
    if node.id == "sequence":
        return list(map(_content, node.value))
    content: dict[str, Any] = {}
    for key, value in node.value:
        name = _text(_content(key), "a key")
        if name in content:
            raise ValueError(f"it has the key {name!r} twice. Keep one")
        content[name] = _content(value)
    return content


def from_texts(
    content: Mapping[str, Any], *owners: type[Declared], others: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Converts arguments that are all text, as a file or a URL has them, to their own types.

    Args:
        content: The arguments, as text, or as lists or mappings of it.
        *owners: The classes that declare them.
        others: The names of switches that are allowed too.
    """
    every = (field for owner in owners for field in dataclasses.fields(owner))
    declared = {field.name: field for field in every if field.init}
    converted = {}
    for typed, value in content.items():
        key = typed.replace("-", "_")
        if key not in declared and key not in others:
            raise ValueError(_unknown_key(typed, [*declared, *others]))
        converted[key] = _value(key, value, declared[key].metadata if key in declared else {})
    return converted


def _unknown_key(key: str, known: list[str]) -> str:
    if near := difflib.get_close_matches(key.lower(), known, 1):
        return f"it has the unknown key {key!r:.60}. Did you mean {near[0]!r}?"
    if key in Question.argument_names():
        return f"the key {key!r} belongs under 'question'"
    if key in Layout.argument_names():
        return f"the key {key!r} belongs outside 'question'"
    return f"it has the unknown key {key!r:.60}. The keys are {', '.join(known)}"


def _value(key: str, value: Any, flag: Mapping[str, Any]) -> Any:
    word = value.lower() if isinstance(value, str) else None
    if word in _NULLS and (key != "baseline" or word != "none"):
        return None
    if key in READ_ONLY or flag.get("action") == "store_true":
        if word not in _SWITCHES:
            raise ValueError(f"{key} must be true or false, but is {value!r:.60}")
        return _SWITCHES[word]
    if key in ("over", "across") and _SWITCHES.get(word or "") is False:
        return False
    if key == "words":
        return {name: _texts(each, key) for name, each in _mapping(value, key).items()}
    if key == "where":
        return {name: _condition(each) for name, each in _mapping(value, key).items()}
    if key == "scales":
        scales = _mapping(value, key).items()
        return {task: tuple(map(to_number, _texts(ends, key))) for task, ends in scales}
    if key == "rename":
        return {old: _text(new, key) for old, new in _mapping(value, key).items()}
    if flag.get("nargs") == "+":
        return _texts(value, key)
    if "type" in flag:
        return to_number(_text(value, key))
    return TimedPattern(_text(value, key)) if key == "ignore" else _text(value, key)


def _condition(value: Any) -> Any:
    if not isinstance(value, dict):
        return _text(value, "where")
    tests = [(sign, _text(bound, "where")) for sign, bound in value.items()]
    for sign, bound in tests:
        if sign not in fields.OPERATORS or (
            sign != "!=" and isinstance(fields.canonical(bound), str)
        ):
            raise ValueError(f"where cannot test {sign} {bound}. Write it as {{'<': 0.1}}")
    return fields.Condition(tests)


def _mapping(value: Any, key: str) -> dict[str, Any]:
    if value == "":
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"{key} must hold lines such as 'name: value', but holds {value!r:.60}")
    return value


def _texts(value: Any, key: str) -> list[str]:
    return [_text(each, key) for each in (value if isinstance(value, list) else [value])]


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise ValueError(
            f"{key} must be one value, but is {value!r:.60}. Put text with braces in quotes"
        )
    return value
