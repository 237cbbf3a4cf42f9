"""Finds faults by listing their folders, and caches them so that their number costs no time."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from kb.catalogue.fault import Fault, fault_from
from kb.catalogue.match import lines_by_pattern
from kb.errors import InputError
from kb.literals import alternatives, required_literals, requirements
from kb.paths import DATA, home
from kb.patterns import PatternSet
from kb.report.lines import Line

SHIPPED = DATA / "faults"


# Compiling every pattern takes as long as picking and compiling the needed ones for this much text.
_PICKED_FOR_CHARACTERS, _COST_OF_PICKING = 100_000, 15_000

# An alternative, words of which each of its matches holds one, and the numbers of its patterns.
Part = tuple[str, Sequence[str], Sequence[int]]


class Catalogue:
    def __init__(
        self,
        faults: Iterable[Fault],
        problems: Sequence[str] = (),
        parts: Sequence[Part] | None = None,
    ) -> None:
        self.faults = {fault.id: fault for fault in faults}
        self.problems = tuple(problems)  # files that were left out, and why
        self._parts = parts
        self._picked = 0
        self._last_matched: tuple[tuple[Line, ...], Mapping[str, Sequence[Line]]] = (), {}

    @cached_property
    def _written(self) -> list[str]:
        return sorted({pattern for fault in self.faults.values() for pattern in fault.patterns()})

    @property
    def parts(self) -> Sequence[Part]:
        """Patterns share many alternatives, and a report could match few of them."""
        if self._parts is None:
            users: dict[str, list[int]] = {}
            for number, pattern in enumerate(self._written):
                for alternative in alternatives(pattern):
                    users.setdefault(alternative, []).append(number)
            self._parts = [(part, required_literals(part), used) for part, used in users.items()]
        return self._parts

    @cached_property
    def patterns(self) -> PatternSet:
        return self._set_of(self.parts)

    def patterns_for(self, text: str) -> PatternSet:
        """At least those that `text` could match: one question does not repay compiling all."""
        self._picked += _COST_OF_PICKING + len(text)
        if self._parts is None or self._picked > _PICKED_FOR_CHARACTERS:
            return self.patterns
        holds = text.casefold().__contains__
        return self._set_of(
            (part, words, used)
            for part, words, used in self._parts
            if any(map(holds, words)) and all(any(map(holds, c)) for c in requirements(part)[1:])
        )

    def lines_with(self, lines: tuple[Line, ...]) -> Mapping[str, Sequence[Line]]:
        """By pattern. One report is read again when the probe or a reply adds facts."""
        last_lines, found = self._last_matched
        if lines is not last_lines:
            patterns = self.patterns_for(" ".join(line.text for line in lines))
            found = lines_by_pattern(lines, patterns)
            self._last_matched = lines, found
        return found

    def _set_of(self, parts: Iterable[Part]) -> PatternSet:
        return PatternSet({part: [self._written[n] for n in used] for part, _, used in parts})


def catalogue() -> Catalogue:
    """The shipped faults and the team's own."""
    team = home() / "faults"
    return _load(_stamps(team) if team.is_dir() else ())


def fault_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.toml") if not path.name.startswith("."))


def read_tables(paths: Iterable[Path]) -> tuple[list[dict[str, Any]], list[str]]:
    """The files that are sound, and what is wrong with the others."""
    from kb.catalogue.validate import read_fault_table

    tables, problems = [], []
    for path in paths:
        try:
            tables.append(read_fault_table(path))
        except InputError as error:
            problems.append(str(error))
    return tables, problems


Stamps = tuple[tuple[str, int, int], ...]


def _stamps(folder: Path) -> Stamps:
    stamps = []
    for parent, _, names in os.walk(folder):
        for name in names:
            if name.endswith(".toml") and not name.startswith("."):
                path = f"{parent}{os.sep}{name}"
                with suppress(OSError):
                    status = os.stat(path)  # noqa: PTH116 (pathlib triples this loop's time)
                    stamps.append((path, status.st_mtime_ns, status.st_size))
    return tuple(sorted(stamps))


@cache
def _load(team: Stamps) -> Catalogue:
    stamps = _stamps(SHIPPED) + team
    key = zlib.crc32(repr(stamps).encode() + (DATA / "phrases.toml").read_bytes())
    cache_file = home() / "cache" / "catalogue.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        cached = json.loads(cache_file.read_bytes())
        if cached["key"] == key:
            return Catalogue(map(fault_from, cached["faults"]), cached["problems"], cached["parts"])
    tables, problems = read_tables(Path(path) for path, _, _ in stamps)
    loaded = Catalogue(map(fault_from, tables), problems)
    with suppress(OSError):  # a read-only home still answers
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        partial = cache_file.with_suffix(f".{os.getpid()}")
        cached = {"key": key, "faults": tables, "problems": problems, "parts": loaded.parts}
        partial.write_text(json.dumps(cached))
        partial.replace(cache_file)
    return loaded
