"""Opening the ONNX model. Its optimised form is kept, which opens in a quarter of the time."""

import os
import platform
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime

from kb.embed.model_files import assets_folder

_GRAPH, _WEIGHTS = "model.onnx", "weights.bin"
_LEVEL = onnxruntime.GraphOptimizationLevel


def open_session(model: Path) -> Any:
    # onnxruntime raises bare exceptions. Only those about `model` itself are the caller's concern.
    kept = _kept_folder(model)
    if os.access(kept, os.F_OK):
        with suppress(Exception):
            return _session(kept / _GRAPH, _options(_LEVEL.ORT_DISABLE_ALL))
        shutil.rmtree(kept, ignore_errors=True)
    with suppress(Exception):
        return _optimised_into(kept, model)
    return _session(model, _options(_LEVEL.ORT_ENABLE_EXTENDED))


def _kept_folder(model: Path) -> Path:
    status = model.stat()
    identity = zlib.crc32(repr((model.resolve(), status.st_size, status.st_mtime_ns)).encode())
    return assets_folder() / f"{identity:08x}-{platform.machine()}-{onnxruntime.__version__}"


def _optimised_into(kept: Path, model: Path) -> Any:
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent, ignore_cleanup_errors=True) as scratch:
        partial = Path(scratch, kept.name)
        partial.mkdir()
        # The highest level would suit this processor alone, and a cluster's nodes share a cache.
        options = _options(_LEVEL.ORT_ENABLE_EXTENDED)
        options.optimized_model_filepath = str(partial / _GRAPH)
        # In a file of their own, the weights are mapped rather than copied.
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", _WEIGHTS
        )
        session = _session(model, options)
        with suppress(OSError):  # another first run may have been quicker
            for path in partial.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            partial.rename(kept)
        return session


def _options(level: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return options


def _session(path: Path, options: Any) -> Any:
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
