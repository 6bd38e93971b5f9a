"""Connects to a URL through fsspec, and finds out what its driver can do."""

import concurrent.futures
import contextlib
import errno
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Any

# What drivers make of a store that is throttling or failing, as with HTTP 503.
_OUTAGE_CODES = (None, errno.EBUSY, errno.EIO, errno.ETIMEDOUT, getattr(errno, "EREMOTEIO", None))
_REFUSALS = {"400": errno.EINVAL, "401": errno.EACCES, "403": errno.EACCES, "409": errno.EEXIST}

_prepared_loops: weakref.WeakSet[Any] = weakref.WeakSet()


def connect(url: str) -> tuple[Any, str]:
    """Returns a URL's file system, and its path in that."""
    with _needing_driver(url):
        import fsspec
        from fsspec.implementations.cached import CachingFileSystem

        files, root = fsspec.core.url_to_fs(url, use_listings_cache=False)
    while isinstance(files, CachingFileSystem):  # Event files grow, so a copy would go stale.
        files = files.fs
        files.dircache.use_listings_cache = False
    if files.async_impl and files.loop not in _prepared_loops:
        _prepared_loops.add(files.loop)
        files.loop.set_default_executor(_LastingExecutor(thread_name_prefix="asyncio"))
    return files, root


def has_root(scheme: str) -> bool:
    """Tells whether a driver's paths start at `/`, and not with a bucket."""
    with _needing_driver(f"{scheme}://"), contextlib.suppress(ValueError):
        import fsspec

        return bool(fsspec.get_filesystem_class(scheme).root_marker)
    return False


def is_object_store(files: Any) -> bool:
    """Tells whether a file system has buckets, no folders, and replaces an object in one step."""
    return bool(files.async_impl and hasattr(files, "split_path"))


def replaces_in_steps(files: Any, key: str) -> bool:
    """Tells whether an upload first empties the old object, as in a zonal bucket of GCS."""
    ask = getattr(files, "_is_zonal_bucket", None)
    if ask is None:
        return False
    import fsspec.asyn

    return bool(fsspec.asyn.sync(files.loop, ask, files.split_path(key)[0]))


def list_folder(files: Any, key: str) -> list[str]:
    """Returns the paths in a folder."""
    if "s3" in files.protocol and hasattr(files, "_lsdir"):
        import fsspec.asyn

        # On finding nothing, ls() would go on to list the parent, and so every other run.
        return [each["name"] for each in fsspec.asyn.sync(files.loop, files._lsdir, key)]
    return list(files.ls(key, detail=False))


@contextlib.contextmanager
def errors_as_os_errors(location: str) -> Iterator[None]:
    """Raises whatever a driver does as an `OSError`, and an outage as a `ConnectionError`."""
    try:
        yield
    except OSError as error:
        if error.filename:
            raise
        reason = error.strerror or str(error)
        if isinstance(error, FileNotFoundError):
            reason = error.strerror or os.strerror(errno.ENOENT)
            raise FileNotFoundError(errno.ENOENT, reason, location) from error
        code = errno.EACCES if isinstance(error, PermissionError) else error.errno
        code = errno.EEXIST if isinstance(error, FileExistsError) else code
        code = code or _gcs_code(error)
        kind = ConnectionError if code in _OUTAGE_CODES else OSError
        raise kind(code or errno.EIO, reason, location) from error
    except Exception as error:
        code = _gcs_code(error)
        raise (OSError if code else ConnectionError)(
            code or errno.EIO, str(error), location
        ) from error


def _gcs_code(error: Exception) -> int | None:
    """Returns the errno for a refusal from gcsfs, which gives only a message or HTTP status."""
    by_start = {"Forbidden:": 403, "Bad Request:": 400}.items()
    found = (status for start, status in by_start if str(error).startswith(start))
    return _REFUSALS.get(str(next(found, getattr(error, "code", None))))


@contextlib.contextmanager
def _needing_driver(url: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        missing = getattr(error.__cause__, "name", None) or error.name or ""
        # Without fsspec, nothing can say which driver goes with it. The usual two are these.
        needed = "fsspec, and s3fs or gcsfs" if "fsspec" in missing else missing.partition(".")[0]
        raise ImportError(
            f"The logdir {url} needs a driver: pip install {needed} ({error})"
        ) from error


class _LastingExecutor(concurrent.futures.ThreadPoolExecutor):
    """A thread pool that runs work inline once Python is shutting down, for DNS lookups."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(RuntimeError):
            return super().submit(fn, *args, **kwargs)
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future
