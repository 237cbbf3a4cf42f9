"""The `gpuqa` process: settings that suit a program of its own, and would not suit a library."""

import atexit
import gc
import os
import sys
from contextlib import suppress

_BRIEF = ("ask", "search")
# These multiply only small matrices, and start none of the user's programs.
_WITHOUT_BLAS_THREADS = (*_BRIEF, "triage")
_ALWAYS_PROBING = {"-", "-f", "--file", "--json", "--why"}  # `ask` with these alone always probes


def run() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    if command in _WITHOUT_BLAS_THREADS:
        # NumPy would start a thread a core, and each spins for a while.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command == "triage":
        sys.setswitchinterval(0.0005)  # or a worker waits 5 ms for the thread that feeds it
    statuses: list[object] = []
    if command in _BRIEF:
        gc.disable()
        atexit.register(_leave, statuses)  # registered first, so it runs last
    if command == "ask" and {word for word in sys.argv if word.startswith("-")} <= _ALWAYS_PROBING:
        from qa.probe.pending import begin_ahead

        begin_ahead()  # the other cores would idle while Typer is imported
    from gpuqa.cli import main

    try:
        main()
    except SystemExit as ending:
        statuses.append(ending.code)
        raise


def _leave(statuses: list[object]) -> None:
    """Threads have ended and files are closed. Freeing each object would take a twentieth more."""
    if statuses == [0]:
        with suppress(AttributeError, OSError, ValueError):  # Python then reports it, as usual
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)
