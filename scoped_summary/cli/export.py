"""`scoped-summary export`."""

import argparse
import csv
import hashlib
import itertools
import json
import pathlib
import re
import sys

from scoped_summary import names
from scoped_summary.cli import loading, output
from scoped_summary.reader.logs import Logs

_COLUMNS = ("run", "tag", "step", "wall_time", "value")
_FORMULA = re.compile(r"\s*[=+\-@]")
_EXTENSIONS = {b"\x89PNG": "png", b"GIF8": "gif", b"\xff\xd8\xff": "jpg", b"RIFF": "wav"}


def run(args: argparse.Namespace) -> int:
    """Prints a row for each scalar point, and saves the media if asked to."""
    logs = loading.load_tags(args)
    scalars = _of_kinds(logs, "scalar")
    if args.media is not None:
        count = _save_media(logs, pathlib.Path(args.media))
        output.complain(f"Saved {count:,} file(s) in {args.media}.")
    elif not scalars:
        output.complain("There are no scalars to print. --media saves images, GIFs and audio.")
    table = csv.writer(sys.stdout, lineterminator="\n")
    if args.format == "csv":
        table.writerow(_COLUMNS)
    for name, tag, _ in scalars:
        series = logs.scalars(name, tag)
        columns = (map(int, series.steps), map(float, series.wall_times), map(float, series.values))
        points = zip(*columns, strict=True)
        if args.format == "csv":
            cells = _text_cell(name), _text_cell(tag)
            table.writerows(cells + point for point in points)
        else:
            for step, *numbers in points:
                row = (name, tag, step, *map(output.json_number, numbers))
                print(json.dumps(dict(zip(_COLUMNS, row, strict=True))))
    return 0


def _of_kinds(logs: Logs, *kinds: str) -> list[tuple[str, str, str]]:
    listed = ((name, each) for name in logs.runs for each in logs.contents(name))
    return [(name, each.tag, each.kind) for name, each in listed if each.kind in kinds]


def _text_cell(name: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return ("'" if _FORMULA.match(name) else "") + names.printable(name)


def _save_media(logs: Logs, root: pathlib.Path) -> int:
    root.mkdir(parents=True, exist_ok=True)
    saved: set[str] = set()
    for name, tag, kind in _of_kinds(logs, "image", "audio"):
        parts = tag.split("/") if name == "." else f"{name}/{tag}".split("/")
        folder = root.joinpath(*map(_safe_part, parts))
        for point in logs.points(name, tag, kind):
            content = point.value.data
            _save(_unused_path(folder, point.step, content, saved), content, root)
    return len(saved)


def _save(path: pathlib.Path, content: bytes, root: pathlib.Path) -> None:
    if not path.resolve().is_relative_to(root.resolve()):
        raise ValueError(f"{path} leads out of {root} through a link. Use an empty folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _safe_part(part: str) -> str:
    """Returns a folder name that stays in its parent, whatever a tag holds."""
    try:
        return names.split_folder(names.printable(part))
    except ValueError:
        return "%" + hashlib.sha256(part.encode(errors="replace")).hexdigest()[:12]


def _unused_path(folder: pathlib.Path, step: int, content: bytes, saved: set[str]) -> pathlib.Path:
    """Numbers the files of a batch, and of tags that a case-blind disk would confuse."""
    extension = next(
        (ext for magic, ext in _EXTENSIONS.items() if content.startswith(magic)), "bin"
    )
    stems = (f"{step}_{number}" if number else str(step) for number in itertools.count())
    paths = (folder / f"{stem}.{extension}" for stem in stems)
    path = next(path for path in paths if str(path).casefold() not in saved)
    saved.add(str(path).casefold())
    return path
