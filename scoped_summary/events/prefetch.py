"""Reads ahead in an object store, where each request takes long and many can run at once.

It holds a pool of threads, and the pieces that are being fetched or not yet released. Only the
caller's thread touches those lists, so there is no lock.
"""

import collections
import concurrent.futures
from collections.abc import Iterable, Iterator

from scoped_summary.events.storage import Storage

_PIECE_BYTES = 4 << 20

_Piece = tuple[str, int, int]


class Prefetcher:
    """Fetches each byte of some spans once. It is a context manager.

    Args:
        storage: Where they are.
        spans: The path, start and end of each, in the order that they will be read.
    """

    def __init__(self, storage: Storage, spans: Iterable[tuple[str, int, int]]) -> None:
        self._storage = storage
        self._planned: Iterator[_Piece] = (
            (path, at, min(_PIECE_BYTES, end - at))
            for path, start, end in spans
            for at in range(start, end, _PIECE_BYTES)
        )
        self._ahead: collections.deque[tuple[_Piece, concurrent.futures.Future[bytes]]]
        self._ahead = collections.deque()
        self._held: dict[str, list[tuple[_Piece, concurrent.futures.Future[bytes]]]] = {}
        self._pool = concurrent.futures.ThreadPoolExecutor(storage.concurrency)

    def __enter__(self) -> "Prefetcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Like `Storage.read`, for bytes that are in a planned span and not yet released."""
        if self._storage.concurrency == 1:
            return self._storage.read(path, offset, size)
        held = self._held.setdefault(path, [])
        while not held or sum(held[-1][0][1:]) < offset + size:
            self._fill()
            piece = self._ahead.popleft()
            if piece[0][0] == path:  # Or else it is the rest of a file that was given up.
                held.append(piece)
        return b"".join(
            future.result()[max(0, offset - at) : offset + size - at]
            for (_, at, length), future in held
            if offset < at + length and at < offset + size
        )

    def release(self, path: str, before: int | None = None) -> None:
        """Frees what lies before an offset of a file, or all of it."""
        held = self._held.pop(path, [])
        if before is not None:
            self._held[path] = [each for each in held if sum(each[0][1:]) > before]

    def _fill(self) -> None:
        while len(self._ahead) < self._storage.concurrency and (piece := next(self._planned, None)):
            try:
                future = self._pool.submit(self._storage.read, *piece)
            except RuntimeError:  # Pools take no work once the interpreter is ending.
                future = concurrent.futures.Future()
                future.set_result(self._storage.read(*piece))
            self._ahead.append((piece, future))
