"""Describes the public API as plain data.

At a release, save it: `python -m tests.system.surface > tests/data/api-VERSION.json`.
"""

import argparse
import dataclasses
import importlib
import importlib.util
import inspect
import json

from scoped_summary.cli import flags as command_flags

SUBMODULES = (
    "adanet",
    "keras",
    "lightning",
    "loop",
    "reader",
    "report",
    "stats",
    "testing",
    "torch",
)
PROTOCOLS = ("__call__", "__enter__", "__exit__", "__init__", "__len__")


def parameters(function):
    return [
        f"{each.kind.name} {each.name}"
        + ("" if each.default is each.empty else f"={each.default!r}")
        for each in inspect.signature(function).parameters.values()
    ]


def is_documented(member, cls):
    """A `Verdict` inherits its working data from an internal base, which does not count."""
    if cls.__name__ != "Verdict":
        return not member.startswith("_")
    described = member in ("winner", "places") or f" {member}: " in cls.__doc__
    return not member.startswith("_") and (described or member in vars(cls))


def members(name, cls):
    """Yields what a class has from this library's own bases."""
    if issubclass(cls, tuple):
        yield f"{name} unpacks to", list(cls._fields)
    if dataclasses.is_dataclass(cls):
        public = (field.name for field in dataclasses.fields(cls) if is_documented(field.name, cls))
        yield from ((f"{name}.{field}", None) for field in public)
    ours = [base for base in cls.__mro__ if base.__module__.startswith("scoped_summary")]
    for member in {member for base in ours for member in vars(base)}:
        if member in PROTOCOLS or is_documented(member, cls):
            value = getattr(cls, member)
            yield f"{name}.{member}", parameters(value) if inspect.isfunction(value) else None


def names():
    found = {}
    for path in ("scoped_summary", *(f"scoped_summary.{each}" for each in SUBMODULES)):
        if importlib.util.find_spec(path) is None:
            continue
        try:
            module = importlib.import_module(path)
        except ImportError:  # An optional framework is missing.
            continue
        for each in module.__all__:
            name, value = f"{path}.{each}", getattr(module, each)
            found[name] = parameters(value) if inspect.isfunction(value) else None
            if inspect.isclass(value):
                found.update(members(name, value))
    # Users get these from `Writer.run` and `read`, and never construct them.
    del found["scoped_summary.Run.__init__"], found["scoped_summary.Logs.__init__"]
    verdict = found["scoped_summary.Verdict.__init__"]
    verdict[:] = [each for each in verdict if each.startswith("POSITIONAL")]
    return found


def parsers():
    parser = command_flags.parser()
    (commands,) = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    return {"": parser, **commands.choices}


def flags():
    found = {}
    for command, subparser in parsers().items():
        found[f"{command} positionals"] = {
            "names": [each.dest for each in subparser._actions if not each.option_strings]
        }
        for action in subparser._actions:
            for flag in action.option_strings:
                found[f"{command} {flag}"] = {
                    "nargs": action.nargs,
                    "required": action.required,
                    "choices": list(action.choices or ()),
                }
    return found


if __name__ == "__main__":
    sections = [
        f'"{title}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(found[key])}" for key in sorted(found))
        + "\n}"
        for title, found in (("names", names()), ("flags", flags()))
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
