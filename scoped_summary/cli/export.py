"""`scoped-summary export`."""

import argparse
import csv
import hashlib
import itertools
import json
import pathlib
import re
import sys

from scoped_summary import analysis, names
from scoped_summary.cli import loading, output
from scoped_summary.reader.logs import Logs
from scoped_summary.report import outputs
from scoped_summary.values import secrets

_COLUMNS = ("run", "tag", "step", "wall_time", "value")
_SAVED_FILE = re.compile(r"-?\d+(_\d+)?\.(bin|gif|jpg|png|wav)", re.I)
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
    saved = scalars + (_of_kinds(logs, "image", "audio") if args.media is not None else [])
    tags = {(name, tag) for name, tag, _ in saved}
    output.print_cautions(
        analysis.about_hidden(
            logs, (each for each in analysis.hidden_series(logs) if each[:2] in tags)
        )
    )

    described = {name: _hparams(logs, name) if args.hparams else {} for name in logs.runs}
    keys = sorted({key for hparams in described.values() for key in hparams})
    table = csv.writer(sys.stdout, lineterminator="\n")
    if args.format == "csv":
        table.writerow(map(output.csv_cell, (*_COLUMNS, *keys)))
    for name, tag, _ in scalars:
        series = logs.scalars(name, tag)
        columns = (map(int, series.steps), map(float, series.wall_times), map(float, series.values))
        points = zip(*columns, strict=True)
        if args.format == "csv":
            before = output.csv_cell(name), output.csv_cell(tag)
            after = tuple(output.csv_cell(described[name].get(key)) for key in keys)
            table.writerows(before + point + after for point in points)
        else:
            for step, *numbers in points:
                row = (name, tag, step, *map(output.json_number, numbers))
                print(json.dumps(dict(zip(_COLUMNS, row, strict=True)) | described[name]))
    return 0


def _hparams(logs: Logs, run: str) -> dict[str, object]:
    return {
        f"hparams/{key}" if key in _COLUMNS else key: (
            output.json_number(value) if isinstance(value, float) else value
        )
        for key, value in secrets.masked(logs.hparams(run, inherit=True)).items()
    }


def _of_kinds(logs: Logs, *kinds: str) -> list[tuple[str, str, str]]:
    listed = ((name, each) for name in logs.runs for each in logs.contents(name))
    return [(name, each.tag, each.kind) for name, each in listed if each.kind in kinds]


def _save_media(logs: Logs, root: pathlib.Path) -> int:
    saved: set[str] = set()
    with outputs.folder(str(root.absolute())) as draft:
        for name, tag, kind in _of_kinds(logs, "image", "audio"):
            parts = tag.split("/") if name == "." else f"{name}/{tag}".split("/")
            folder = pathlib.Path(*map(_safe_part, parts))
            if not (root / folder).resolve().is_relative_to(root.resolve()):
                raise ValueError(
                    f"{root / folder} leads out of {root} through a link. Use an empty folder."
                )
            (draft / folder).mkdir(parents=True, exist_ok=True)
            for point in logs.points(name, tag, kind):
                content = point.value.data
                _unused_path(draft / folder, point.step, content, saved).write_bytes(content)
    return len(saved)


def _safe_part(part: str) -> str:
    """Returns a folder name that stays in its parent, and that no saved file has."""
    try:
        folder = names.split_folder(names.printable(part))
        return folder.replace(".", "%2E") if _SAVED_FILE.fullmatch(folder) else folder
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
