"""`scoped-summary aggregate`."""

import argparse
import contextlib
import pathlib

from scoped_summary import analysis, names
from scoped_summary.analysis import Aggregate, Question, Remedy, UsageError, bad_argument, labels
from scoped_summary.cli import loading, output
from scoped_summary.events.filenames import MEANS_MARKER
from scoped_summary.reader.logs import read
from scoped_summary.report import outputs
from scoped_summary.writer.writer import draft_writer

_LONGEST_FOLDER_BYTES = 200


def run(args: argparse.Namespace) -> int:
    """Writes a logdir with a run for each candidate."""
    request = loading.request(args)
    # The saved question's split would leave out the other splits' means.
    asked = {name: getattr(args, name) for name in ("split", "confidence") if name in args}
    request, layout = request._replace(asked=asked), request.layout
    if layout.axis:
        raise bad_argument("axis", "is not for aggregate, because event files hold steps. Drop it")
    if not layout.is_grouped:
        raise UsageError("Say which runs to join.", Remedy({"over": "seed"}, "or the like"))
    with contextlib.suppress(FileNotFoundError), loading.quietly():
        if read(args.output, tags=[]).runs:
            raise ValueError(f"{args.output} holds logs already. Pass -o a new folder.")
    aggregates, cautions = analysis.aggregate(loading.load(args, request, args.tags), request)
    loading.tell_of_saved(request)
    confidence = Question.of({"tag": "*"} | asked).confidence
    with outputs.folder(args.output) as draft:
        _write(aggregates, draft, f"Means and {100 * confidence:g}% intervals")
        (draft / MEANS_MARKER).write_text("These are means over runs, and no runs themselves.\n")
    print(names.printable(f"Wrote {len(aggregates):,} candidate(s) to {args.output}."))
    output.print_cautions(cautions)
    return 0


def _write(aggregates: list[Aggregate], logdir: pathlib.Path, heading: str) -> None:
    tags = sorted(
        {tag for aggregate in aggregates for bands in aggregate.bands.values() for tag in bands}
    )
    prefix = "interval"
    while any(tag.lstrip("/").startswith(f"{prefix}/") for tag in tags):
        prefix += "_"
    folders, metrics = names.Claims(), set()
    with loading.quietly(), draft_writer(logdir) as writer:
        runs = [
            writer.run(folders.claim(aggregate.name, _folder(aggregate.name))[0])
            for aggregate in aggregates
        ]
        for each, own in zip(aggregates, runs, strict=True):
            if each.hparams:
                own.hparams(each.hparams)
            for split, bands in each.bands.items():
                target = own.split(split) if split else own
                for tag, band in bands.items():
                    metrics.add((split, tag))
                    target.series(tag, band.mean, band.steps)
                    for part in ("low", "high", "count"):
                        target.series(f"{prefix}/{tag}/{part}", getattr(band, part), band.steps)
        charts = {
            tag: {"value": tag, "lower": f"{prefix}/{tag}/low", "upper": f"{prefix}/{tag}/high"}
            for tag in tags
        }
        runs[0].layout({heading: charts})
        if columns := analysis.dashboard_columns(aggregates, sorted(metrics)):
            runs[0].add_summary(columns, 0)


def _folder(name: str) -> str:
    """Returns a scope that `Writer.run` takes. A name made of hyperparameters may hold anything."""
    parts = names.printable(name).replace("tfevents", "tf_events").split("/")
    return "/".join(
        "__"
        if part == ".."
        else labels.clipped(part, 60)
        if len(part.encode()) > _LONGEST_FOLDER_BYTES
        else part
        for part in parts
        if part not in ("", ".")
    )
