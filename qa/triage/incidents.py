"""Groups tickets by fault, stack and time. A common error is not thereby one incident."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from qa.answer import Cause
from qa.triage.result import Incident, Triaged
from qa.triage.routing import FRAMEWORKS, Scope, likely_cause, route_of

LEAST_TICKETS = 3

# The facts in which an incident's tickets may not differ.
_COMPARED: dict[Scope, tuple[str, ...]] = {
    "machine": ("driver", "os"),
    "node": ("host", "gpu", "driver", "os"),
    "stack": (*FRAMEWORKS, "cuda", "cudnn", "missing_library", "os"),
}
# After an update, one ticket names the old driver, the next the new one, and a third both.
_DRIVER = ("driver", "kernel_module", "libcuda")
_MAKERS_WORDS = ("nvidia", "geforce", "tesla", "quadro")
_MOST_STACKS = 200  # tried for each ticket

Stack = Mapping[str, frozenset[str]]


@dataclass(frozen=True, slots=True)
class _Member:
    index: int
    one: Triaged
    cause: Cause
    stack: Stack

    @property
    def time(self) -> datetime:
        return self.one.ticket.created or datetime.min  # the undated only meet each other


def find_incidents(
    tickets: Sequence[Triaged], window: timedelta
) -> list[tuple[Incident, list[int]]]:
    """The largest first, each with its tickets' indices."""
    kinds: dict[tuple[Scope, str], list[_Member]] = defaultdict(list)
    for index, one in enumerate(tickets):
        cause = None if one.unrelated else likely_cause(one.answer)
        if cause and (scope := route_of(cause).scope) != "job":
            # One broken machine shows several of a family's faults, by what each job calls first.
            kind = cause.family if scope == "machine" else cause.fault or cause.family
            kinds[scope, kind].append(_Member(index, one, cause, _stack(one, scope)))
    groups = [
        group
        for (scope, _), members in kinds.items()
        for burst in _bursts(members, window)
        for alike in _by_stack(burst, scope)
        for group in _bursts(alike, window)
        if any(member.one.is_sure for member in group)
    ]
    groups.sort(key=lambda group: (-len(group), group[0].time, group[0].one.ticket.id))
    return [
        (_incident(f"incident-{number}", group), [member.index for member in group])
        for number, group in enumerate(groups, start=1)
    ]


def _bursts(members: Sequence[_Member], window: timedelta) -> Iterator[list[_Member]]:
    """Runs in which every ticket is one of LEAST_TICKETS within the window."""
    ordered = sorted(members, key=lambda member: (member.time, member.one.ticket.id))
    start = end = 0
    for first in range(len(ordered) - LEAST_TICKETS + 1):
        last = first + LEAST_TICKETS - 1
        if ordered[last].time - ordered[first].time <= window:
            if end and first >= end:
                yield ordered[start:end]
            start, end = (start if first < end else first), last + 1
    if end:
        yield ordered[start:end]


def _by_stack(members: Sequence[_Member], scope: Scope) -> list[list[_Member]]:
    """The best described tickets found the groups; the others join the largest that they fit."""
    groups: list[tuple[dict[str, frozenset[str]], list[_Member]]] = []
    for member in sorted(members, key=lambda m: -sum(map(len, m.stack.values()))):
        fitting = [group for group in groups[-_MOST_STACKS:] if _fit(member.stack, group[0], scope)]
        if not fitting:
            groups.append(({}, []))
        stack, joined = max(fitting or groups[-1:], key=lambda group: len(group[1]))
        stack |= {name: values for name, values in member.stack.items() if name not in stack}
        joined.append(member)
    return [joined for _, joined in groups]


def _fit(stack: Stack, other: Stack, scope: Scope) -> bool:
    shared = stack.keys() & other.keys()
    # Anyone can install the wrong build, so that is one incident only on a stack seen to be one.
    if scope == "stack" and not shared - {"os"}:
        return False
    return all(any(_same(a, b, name) for a in stack[name] for b in other[name]) for name in shared)


def _same(first: str, second: str, name: str) -> bool:
    """As far as both go: 535.129 is 535.129.03, and an A100 is an A100-SXM4-80GB."""
    if name == "host":
        return first == second
    return all(a == b for a, b in zip(_pieces(first), _pieces(second), strict=False))


def _pieces(value: str) -> list[str]:
    words = value.casefold().partition("+")[0].replace(".", " ").replace("-", " ").split()
    return [word for word in words if word not in _MAKERS_WORDS]


def _stack(one: Triaged, scope: Scope) -> Stack:
    values: dict[str, set[str]] = defaultdict(set)
    for fact in one.answer.facts:
        values["driver" if fact.name in _DRIVER else fact.name].add(fact.value)
    if one.ticket.host:
        values["host"].add(one.ticket.host.casefold())
    return {name: frozenset(values[name]) for name in _COMPARED[scope] if name in values}


def _incident(name: str, members: Sequence[_Member]) -> Incident:
    stated: dict[str, Counter[str]] = defaultdict(Counter)
    for member in members:
        for fact, values in member.stack.items():
            stated[fact].update(sorted(values))
    sure = [member for member in members if member.one.is_sure]
    return Incident(
        id=name,
        family=members[0].cause.family,
        summary=Counter(member.cause.summary for member in sure).most_common(1)[0][0],
        owner=Counter(member.one.owner for member in sure).most_common(1)[0][0],
        tickets=tuple(member.one.ticket.id for member in members),
        stack=tuple(
            (fact, ", ".join(shared))
            for fact, values in stated.items()
            if (shared := [value for value, count in values.most_common(2) if count > 1])
        ),
        first=members[0].one.ticket.created,
        last=members[-1].one.ticket.created,
    )
