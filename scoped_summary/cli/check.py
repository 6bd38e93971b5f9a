"""`scoped-summary check`."""

import argparse

from scoped_summary import analysis
from scoped_summary.cli import loading, output

_EXAMPLES = 3


def run(args: argparse.Namespace) -> int:
    """Prints what is wrong with the logs. Returns 1 if a file is damaged or a folder unreadable."""
    logs = loading.load_tags(args, warn_of_damage=False)
    found = analysis.check_logs(logs)
    rows = [
        *(
            ("damage", f"{p.file}: {p.skipped:,} bytes at offset {p.offset:,}")
            for p in found.damage
        ),
        *(("unreadable", folder) for folder in found.unreadable),
        *(("mixed kinds", f"{each.tag}: {_places(each.kinds)}") for each in found.mixed_kinds),
        *(("no overlay", _places(failed_overlay.tags)) for failed_overlay in found.failed_overlays),
        *(("changed hparams", name) for name in found.changed_hparams),
        *(("hidden points", f"{each.tag} in {each.run}: {each.points:,}") for each in found.hidden),
    ]
    if not args.json:
        output.print_cautions(analysis.about_hidden(logs, found.hidden))
    if args.json:
        output.print_json(found)
    elif rows:
        output.print_table(("problem", "where"), rows)
    else:
        print(f"No problems in {len(logs.runs):,} run(s).")
    return 1 if found.damage or found.unreadable else 0


def _places(runs_by_key: dict[str, list[str]]) -> str:
    return "; ".join(
        _few([f"{key} in {', '.join(_few(runs))}" for key, runs in runs_by_key.items()])
    )


def _few(items: list[str]) -> list[str]:
    extra = len(items) - _EXAMPLES
    return items if extra <= 1 else [*items[:_EXAMPLES], f"and {extra} more"]
