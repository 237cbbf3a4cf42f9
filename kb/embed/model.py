"""The model that the settings name: loaded once, when first needed, and allowed to be missing."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from kb.embed import model_files
from kb.embed.bare import bare_passage, bare_question
from kb.embed.embedder import Embedder, NoModelError
from kb.settings import DEFAULT_MODEL, Settings
from kb.store.protocol import Vector

if TYPE_CHECKING:
    from kb.embed.forked import ForkedEmbedder

_RETRY_SECONDS = 300
# Loading torch takes as long as embedding about this many chunks on the CPU.
_WORTH_A_GPU = 2_000


class Model:
    def __init__(self, settings: Settings) -> None:
        self.name = settings.model
        self.problem: str | None = None  # why it is missing
        self._settings = settings
        self._guard = threading.Lock()
        self._embedder: Embedder | None = None
        self._forked: ForkedEmbedder | None = None
        self._retry_at = {False: 0.0, True: 0.0}  # by patience
        self._bulk_embedder: Embedder | None = None
        self._embedded_in_bulk = 0

    def preload(self, *, may_fork: bool = False) -> None:
        if not (self._uses_onnx() and (files := self._local_files())):
            return
        if may_fork and self._embedder is None and self._forked is None:
            from kb.embed.forked import ForkedEmbedder, is_safe_to_fork

            with suppress(OSError):  # a limit on processes
                self._forked = ForkedEmbedder(files) if is_safe_to_fork() else None
        if self._forked is None:
            # Not a daemon: onnxruntime can abort the process if Python exits under it.
            threading.Thread(target=self.load, name="gpuqa-model").start()

    def expect(self, text: str) -> None:
        if self._forked:
            self._forked.expect(text)

    def close(self) -> None:
        if self._forked:
            self._forked.close()

    def load(self, *, patient: bool = False) -> Embedder | None:
        with self._guard:
            if self._embedder is None and time.monotonic() >= self._retry_at[patient]:
                try:
                    self._embedder, self.problem = self._open(patient), None
                except NoModelError as error:
                    self.problem = str(error)
                    later = time.monotonic() + _RETRY_SECONDS
                    self._retry_at[False] = self._retry_at[patient] = later
            return self._embedder

    def embed(self, texts: Sequence[str], *, bulk: bool = False) -> "Vector | None":
        """Bulk work waits longer for a download, and may move to a GPU."""
        embedder = self.load(patient=bulk)
        if embedder is None:
            return None
        if bulk and self._uses_onnx():
            embedder = self._for_bulk(embedder, len(texts))
        return embedder.embed(texts)

    def passage(self, text: str) -> str:
        """What is embedded for a chunk."""
        return bare_passage(text) if self.name == DEFAULT_MODEL else text

    def question(self, text: str) -> str:
        """What is embedded for a search."""
        return bare_question(text) if self.name == DEFAULT_MODEL else text

    def _for_bulk(self, usual: Embedder, count: int) -> Embedder:
        from kb.embed.sentence_transformer import SentenceTransformerEmbedder, gpu_is_usable

        settings = self._settings
        self._embedded_in_bulk += count
        if self._bulk_embedder is None and settings.embedder == "auto":
            if settings.device in ("cuda", "mps"):
                try:
                    self._bulk_embedder = SentenceTransformerEmbedder(settings)
                except NoModelError as error:
                    raise NoModelError(f"Cannot embed on {settings.device}: {error}.") from error
            elif settings.device == "auto" and self._embedded_in_bulk > _WORTH_A_GPU:
                self._bulk_embedder = usual
                if gpu_is_usable():
                    with suppress(NoModelError):
                        self._bulk_embedder = SentenceTransformerEmbedder(settings)
        return self._bulk_embedder or usual

    def _uses_onnx(self) -> bool:
        return self.name == DEFAULT_MODEL and self._settings.embedder != "sentence-transformers"

    def _local_files(self) -> model_files.ModelFiles | None:
        return model_files.in_folder(self._settings.model_folder or model_files.cache_folder())

    def _open(self, patient: bool) -> Embedder:
        if not self._uses_onnx():
            from kb.embed.sentence_transformer import SentenceTransformerEmbedder

            return SentenceTransformerEmbedder(self._settings, patient=patient)
        if self._forked:
            self._forked.wait_until_loaded()
            return self._forked
        files = self._local_files()
        if files is None and (folder := self._settings.model_folder):
            raise NoModelError(f"{folder} lacks {model_files.TOKENIZER} or {model_files.WEIGHTS}")
        files = files or model_files.download(self._settings.home, patient=patient)
        from kb.embed.onnx import OnnxEmbedder

        return OnnxEmbedder(files)
