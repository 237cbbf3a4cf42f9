"""The default embedder in a child process.

Loading it is a quarter of a question's time and holds Python's lock, so a thread overlaps little.
The child is forked once NumPy is imported, which both sides need.
"""

import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

import numpy as np

from kb.embed.embedder import Embedder
from kb.embed.model_files import ModelFiles
from kb.store.protocol import Vector

_LOADED = b"loaded\n"


def is_safe_to_fork() -> bool:
    """On Linux, with one thread: another's locks would stay held in the child."""
    try:
        return len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    except OSError:
        return False


class ForkedEmbedder:
    """If the child fails or has ended, the model is loaded here, where an error can be shown."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._turn = threading.Lock()
        self._own: Embedder | None = None
        self._is_loaded = False
        self._asked: list[str] | None = None  # texts whose vectors have not been read yet
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        with os.fdopen(their_input, "rb") as asked, os.fdopen(their_output, "wb") as answers:
            if os.fork() == 0:
                try:
                    self.close()
                    _serve(files, asked, answers)
                finally:
                    os._exit(0)

    def wait_until_loaded(self) -> None:
        with self._turn:
            with suppress(ValueError):  # the pipe is closed
                self._is_loaded = self._is_loaded or self._replies.readline() == _LOADED
            if not self._is_loaded:
                self._here()

    def expect(self, text: str) -> None:
        """Starts on a text that `embed` will be asked for."""
        with self._turn, suppress(OSError, ValueError):
            if self._asked is None:
                self._send([text])

    def embed(self, texts: Sequence[str]) -> Vector:
        self.wait_until_loaded()
        with self._turn:
            with suppress(OSError, ValueError):
                if self._asked not in (None, list(texts)):
                    self._receive()
                if self._asked is None:
                    self._send(list(texts))
                return self._receive()
            return self._here().embed(texts)

    def close(self) -> None:
        """The child then ends by itself. Waiting for that would cost a thirtieth of a question."""
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()

    def _send(self, texts: list[str]) -> None:
        self._requests.write(json.dumps(texts).encode() + b"\n")
        self._requests.flush()
        self._asked = texts

    def _receive(self) -> Vector:
        rows, columns = map(int, self._replies.readline().split())
        data = bytearray(self._replies.read(rows * columns * 4))
        self._asked = None
        return np.frombuffer(data, np.float32).reshape(rows, columns)

    def _here(self) -> Embedder:
        from kb.embed.onnx import OnnxEmbedder

        self.close()
        self._own = self._own or OnnxEmbedder(self._files)
        return self._own


def _serve(files: ModelFiles, requests: IO[bytes], replies: IO[bytes]) -> None:
    """Until the parent closes its pipe, or dies."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in {0, 1, 2} - {requests.fileno(), replies.fileno()}:
        os.dup2(nowhere, standard)
    from kb.embed.onnx import OnnxEmbedder

    embedder = OnnxEmbedder(files)
    replies.write(_LOADED)
    replies.flush()
    for line in requests:
        vectors = embedder.embed(json.loads(line))
        replies.write(b"%d %d\n" % vectors.shape + vectors.astype(np.float32).tobytes())
        replies.flush()
