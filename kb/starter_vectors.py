"""The starter cases' vectors, made ahead so that a first answer need not wait for them.

They are found by their text, so one that is out of date is merely unused, and that text is
embedded on the user's machine. `python -m kb.starter_vectors` makes them again.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kb.paths import DATA
from kb.store.codec import digest
from kb.store.protocol import Vector

FILE = DATA / "starter" / "vectors.npz"


def made_ahead(texts: Iterable[str]) -> dict[str, Vector]:
    """By the default model."""
    with np.load(FILE) as file:
        by_digest = dict(zip(file["digests"].tolist(), file["vectors"], strict=True))
    found = ((text, by_digest.get(digest(text).encode())) for text in texts)
    return {text: vector.astype(np.float32) for text, vector in found if vector is not None}


def _write(path: Path) -> None:
    from kb.embed.model import Model
    from kb.paths import home
    from kb.settings import Settings
    from kb.starter import rows, starter_entry

    texts = sorted({text for row in rows() for text in starter_entry(row).chunks})
    model = Model(Settings(home(), embedder="onnx"))
    vectors = model.embed([*map(model.passage, texts)], bulk=True)
    if vectors is None:
        raise SystemExit(f"No embedding model: {model.problem}.")
    digests = np.array([digest(text) for text in texts], np.bytes_)
    np.savez(path, digests=digests, vectors=vectors.astype(np.float16))


if __name__ == "__main__":
    _write(FILE)
