"""What an attempt has written, within the cap that the server also applies."""

import threading

from detent.v1.run_pb2 import OutputChunk

_END_BYTES = 32 * 1024


class Output:
    """Keeps the first and the last 32 KiB. Any thread may use it."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._written = 0
        self._taken = 0
        self._lock = threading.Lock()

    @property
    def has_unsent(self) -> bool:
        return self._written > self._taken

    def write(self, data: bytes) -> None:
        with self._lock:
            room = _END_BYTES - len(self._head)
            self._head += data[:room]
            self._tail += data[room:][-_END_BYTES:]
            del self._tail[:-_END_BYTES]
            self._written += len(data)

    def unsent(self) -> list[OutputChunk]:
        with self._lock:
            parts = ((0, self._head), (self._written - len(self._tail), self._tail))
            return [
                OutputChunk(offset=max(offset, self._taken), data=bytes(rest))
                for offset, data in parts
                if (rest := data[max(0, self._taken - offset) :])
            ]

    def mark_taken(self, last: OutputChunk) -> None:
        """A server has answered the call whose last chunk was this."""
        self._taken = last.offset + len(last.data)
