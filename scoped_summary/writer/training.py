"""What the start of training means for a run, whichever trainer reports it."""

from scoped_summary import errors
from scoped_summary.writer.run import Run, location_of

# The runs that this process has trained a model into.
_trained: set[str] = set()


def begin(run: Run, resumed_at: int | None, advice: str) -> None:
    """Supersedes what a restored model will log again, or warns that a new model hides another.

    Args:
        run: Where the trainer logs.
        resumed_at: The first step that it will log, or `None` if the model is untrained.
        advice: How to give each model its own run, with this trainer.
    """
    if resumed_at is not None:
        run.resume(resumed_at)
    elif location_of(run) in _trained and not run.skip:
        errors.warn(
            f"Another model is starting from step 0 in {location_of(run)}, which hides the last "
            f"one's curves. {advice}"
        )


def note_progress(run: Run) -> None:
    """Records that a run has training curves to lose."""
    _trained.add(location_of(run))
