"""The snapshot that a question waits for. This imports little, so that the probe starts early."""

from pathlib import Path
from typing import TYPE_CHECKING

from kb.errors import InputError
from qa.probe.live import Running, start
from qa.probe.snapshot import Snapshot, load_snapshot, split_snapshot, without_damaged_snapshot

if TYPE_CHECKING:
    from kb.report.report import Report
    from qa.probe.merge import Merged

_STALE_SECONDS = 1.5


class Pending:
    """The snapshot for one question: given as a file, pasted with it, or being collected."""

    def __init__(self, snapshot: Snapshot | None, running: Running | None, trusted: bool) -> None:
        self._snapshot, self._running, self._trusted = snapshot, running, trusted
        self._notices: tuple[str, ...] = ()

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def take_snapshot_from(self, text: str) -> str:
        try:
            text, pasted = split_snapshot(text)
        except InputError as error:  # the report is still worth an answer, but not about us
            self.cancel()
            self._notices = (str(error),)
            return without_damaged_snapshot(text)
        if pasted and not text.strip():
            raise InputError(
                "That is a snapshot with no error. Add the error, or for a health report "
                "save the snapshot and run `gpuqa probe --env FILE`."
            )
        if pasted and not self._snapshot:
            self.cancel()
            self._snapshot, self._trusted = pasted, True
        elif self._running and self._running.age > _STALE_SECONDS:
            # In `python train.py 2>&1 | gpuqa ask`, the program itself held the GPU back then.
            self._running = self._running.again()
        return text

    def snapshot(self) -> Snapshot | None:
        if self._running:
            self._snapshot, self._running = self._running.snapshot(), None
        return self._snapshot

    def finish(self, report: "Report") -> "Merged":
        from qa.probe.merge import Merged, merge

        snapshot = self.snapshot()
        return merge(snapshot, report, self._trusted) if snapshot else Merged((), self._notices)

    def cancel(self) -> None:
        if self._running:
            self._running.cancel()
            self._running = None


_ahead: list[Running] = []


def begin_ahead() -> None:
    """Starts the default interpreter's probe, for the next `begin` that wants it."""
    _ahead.append(start())


def begin(no_probe: bool = False, env: Path | None = None, python: str | None = None) -> Pending:
    if env:
        return Pending(load_snapshot(env), None, trusted=True)
    if no_probe:
        return Pending(None, None, trusted=python is not None)
    running = _ahead.pop() if _ahead and python is None else start(python)
    return Pending(None, running, trusted=python is not None)
