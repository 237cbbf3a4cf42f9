"""What the endpoints share, and the threads on which they work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from gpuqa.server.config import Config
from gpuqa.server.watch import Metrics
from kb.knowledge import KnowledgeBase
from kb.reading import read
from kb.report.report import parse_report
from kb.store.errors import StoreError
from qa.answer import Answer
from qa.context import Context
from qa.conversation.talk import Conversations
from qa.diagnose import diagnose
from qa.probe.pending import begin
from qa.verify.bearing import informed
from qa.verify.history import result_of
from qa.verify.reported import split_report
from qa.verify.subject import quoted

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SEND_A_SNAPSHOT = (
    "This server cannot see your machine. Run the Python file at /v1/probe-script there, "
    "and send its output with the log."
)


class Service:
    def __init__(self, knowledge: KnowledgeBase, config: Config) -> None:
        self.knowledge, self.config = knowledge, config
        self.talk = Conversations(knowledge)
        self.metrics = Metrics()
        self._threads = CapacityLimiter(config.threads)
        self._queue_thread = CapacityLimiter(1)

    async def work(
        self, job: Callable[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        return await to_thread.run_sync(partial(job, *given, **named), limiter=self._threads)

    async def long_work(self, job: Callable[[], Result]) -> Result:
        """On a thread apart, so that questions do not wait for a queue of tickets."""
        return await to_thread.run_sync(job, limiter=self._queue_thread)

    def answer(self, text: str) -> Answer:
        """About someone else's machine: only a snapshot or verification in the text counts."""
        text, verification = split_report(text)
        pending = begin(no_probe=True)
        report = parse_report(pending.take_snapshot_from(text))
        report.require_text()
        merged = pending.finish(report)
        context = Context(facts=merged.facts, notices=merged.notices)
        if verification:
            reading = read(report, merged.facts)
            error = quoted(reading.error.text) if reading.error else ""
            if result := result_of(verification, error):
                context = informed(context, [result], reading.facts, error, here=False)
        answer = diagnose(report, self.knowledge, context)
        if answer.verdict == "uncertain" and not pending.snapshot():
            return replace(answer, notices=(*answer.notices, _SEND_A_SNAPSHOT))
        return answer

    def store_problem(self) -> str | None:
        try:
            self.knowledge.check()
        except StoreError as error:
            return str(error)
        return None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
