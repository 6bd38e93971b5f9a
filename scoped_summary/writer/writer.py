"""`Writer`: one logdir, and a run in it for each scope."""

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator
from typing import Any

from scoped_summary import names
from scoped_summary.events.logdir import Logdir, open_storage
from scoped_summary.scopes import nest
from scoped_summary.scopes.axes import Axes
from scoped_summary.values import arguments
from scoped_summary.writer import delivery
from scoped_summary.writer.recorder import Recorder
from scoped_summary.writer.registry import Registry, Settings
from scoped_summary.writer.run import Run, run_in


class Writer:
    """Writes the event files of all the runs in a logdir. It never imports TensorFlow.

    Any number of threads may share it, and a forked child may go on using it. A pickled copy
    has the same settings and none of the pending data, and writes its own files. What is
    pending is written when the writer is closed, dropped or pickled, and when the process
    forks or exits.

    When the disk fails, logging calls keep the data and warn once, and writing is retried.
    They raise `OSError` only for a failing run, once 256 MiB are waiting. `flush` and `close`
    always raise, at the latest after two minutes without an answer.

    Args:
        logdir: A folder, or a URL such as `s3://bucket/search`.
        skip: Whether to ignore all calls and touch no disk, as on workers other than the chief.
        flush_secs: The longest that data waits in memory. By default a folder gets it at once, or
            within a tenth of a second in a burst, and an object store every 30 seconds. With
            more than 1, a folder is written that seldom too.
        sanitize: Whether names go through `sanitize`. Otherwise only their leading and
            trailing slashes go.
        echo: Whether to repeat scalars through absl logging, one line for each call and run.

    Raises:
        OSError: If the logdir cannot be written to at all.
        ImportError: If the URL's driver is not installed.

    Examples:
        >>> with ss.Writer("runs") as writer:
        ...     for rate in (0.1, 0.01):
        ...         writer.run(f"rate={rate}").scalar("loss", rate, step=1)
        >>> ss.read("runs").runs
        ['rate=0.01', 'rate=0.1']
    """

    def __init__(
        self,
        logdir: Logdir,
        *,
        skip: bool = False,
        flush_secs: float | None = None,
        sanitize: bool = True,
        echo: bool = False,
    ) -> None:
        storage = open_storage(logdir)
        if flush_secs is None:
            flush_secs = storage.flush_secs
        elif not arguments.to_float(flush_secs, "flush_secs") > 0:
            raise ValueError(f"flush_secs must be above zero, but got {flush_secs}.")
        if not skip:
            storage.prepare()
        self._registry = Registry(
            Settings(storage.locate(""), bool(skip), float(flush_secs), sanitize, echo)
        )

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Writer {self._registry.settings.logdir!r}>"

    def run(self, scope: str | None = None, namespace: str | None = None) -> Run:
        """Returns the run in `logdir/namespace/scope`. It has no file until it logs.

        The same arguments give the same object, reopened if it alone was closed.

        Args:
            scope: The candidate's name, which names its folder. Slashes nest. Without one, the run
                is the namespace's own folder, or the logdir.
            namespace: A folder above the scope, such as a round of a search.

        Raises:
            ValueError: If a part of the path is `..` or holds `tfevents`.
        """
        return run_in(self._registry, names.run_folder(namespace, scope))

    def write(
        self,
        values: Any,
        step: Any,
        *,
        split: str | None = None,
        members: Iterable[str] | None = None,
        member_axis: int = 0,
    ) -> None:
        """Logs what a summary's `collect` evaluated to, each value in its scope's run.

        Like `run`, it reopens a run that alone was closed.

        Args:
            values: One result of `collect`, or any nest of lists, tuples and dicts of them.
                Values from several replicas are combined.
            step: An integer of any type or, if `scan` or the like has stacked the values, a
                sequence with one for each item of that axis.
            split: A sub-folder of each run to log to, such as `"valid"`.
            members: If `vmap` or the like has stacked the values, a name for each item of that
                axis. Each is logged to the run `scope/member`.
            member_axis: With both axes, whether the members' is the first (0) or the second (1).

        Raises:
            TypeError: If `values` holds anything else, or tensors that were not evaluated.
            ValueError: If a value has the wrong shape. The others are logged all the same.
        """
        registry = self._registry
        if registry.is_closed:
            raise ValueError(f"{self!r} is closed. Log before close(), or make a new Writer.")
        if registry.settings.skip:
            return
        axes = Axes.checked(step, members, member_axis)
        subfolder = None if split is None else names.split_folder(split)

        def recorder_for(folder: str) -> Recorder:
            recorder = registry.recorder(folder)
            return registry.split(recorder, subfolder) if subfolder else recorder

        delivery.deliver(nest.unpack(values), axes, recorder_for)

    def flush(self) -> None:
        """Writes everything that was logged, so that it survives this process being killed.

        Raises:
            OSError: If writing fails. The data is kept, and a later call tries again.
        """
        self._registry.flush()

    def close(self) -> None:
        """Flushes, syncs to disk, and refuses further logging. It may be called again.

        Raises:
            OSError: As for `flush`.
        """
        self._registry.close()


@contextlib.contextmanager
def draft_writer(logdir: Logdir) -> Iterator[Writer]:
    """Gives a writer for a logdir that is thrown away on failure, so nothing is tried again."""
    writer = Writer(logdir, sanitize=False)
    try:
        with writer:
            yield writer
    except OSError as error:
        raise OSError(error.errno, os.strerror(error.errno or errno.EIO), error.filename) from error
    finally:
        writer._registry.outbox.discard()
