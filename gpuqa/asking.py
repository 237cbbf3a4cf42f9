"""One question on this machine. The probe and the model start while the report is still read."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from kb.paths import home
from qa.probe.pending import begin

if TYPE_CHECKING:
    from kb.knowledge import KnowledgeBase
    from qa.context import Context
    from qa.diagnose import Diagnosis
    from qa.questions.reply import Reply
    from qa.verify.result import Verification


class Asking:
    def __init__(
        self,
        *,
        probe: bool = True,
        env: Path | None = None,
        python: str | None = None,
        knowledge: "KnowledgeBase | None" = None,
    ) -> None:
        self._probe = begin(no_probe=not probe, env=env, python=python)
        self._snapshot_given = env is not None
        self.pasted: Verification | None = None  # the output of `verify --script`, if given
        self._owned = knowledge is None
        self.knowledge = knowledge or _opened(home())
        self.knowledge.preload(may_fork=self._owned)

    def __enter__(self) -> "Asking":
        return self

    def __exit__(self, *_: object) -> None:
        self._probe.cancel()
        if self._owned:
            self.knowledge.close()

    def about(self, text: str, notices: tuple[str, ...] = ()) -> "Diagnosis":
        from kb.report.report import parse_report
        from qa.context import Context
        from qa.diagnose import work_out

        if "gpuqa_verification" in text:
            from qa.verify.reported import split_report

            text, self.pasted = split_report(text)
        rest = self._probe.take_snapshot_from(text)
        self._report = parse_report(rest)
        self._report.require_text()
        # The answer is worked out while the probe runs. If that adds facts, all is loaded by then.
        early = work_out(self._report, self.knowledge) if self._probe.is_running else None
        merged = self._probe.finish(self._report)
        self._context = Context(facts=merged.facts, notices=(*notices, *merged.notices))
        self._here = bool(merged.facts) and not self._snapshot_given and rest == text
        context = self._informed()
        if early and context == Context(notices=context.notices):
            every = (*context.notices, *early.answer.notices)
            return replace(early, answer=replace(early.answer, notices=every))
        return work_out(self._report, self.knowledge, context)

    def again(self) -> "Diagnosis":
        """The same question, with whatever the verifier has found by now."""
        from qa.diagnose import work_out

        return work_out(self._report, self.knowledge, self._informed())

    def _informed(self) -> "Context":
        from qa.verify.bearing import with_results

        return with_results(self._context, self._report, self.knowledge, self._here, self.pasted)

    def plain_reply(self, diagnosis: "Diagnosis") -> "Reply | None":
        """What is known in answer to one typed question that reports no fault."""
        reading = diagnosis.reading
        if len(reading.report.lines) > 1 or reading.errors or reading.signed:
            return None
        from qa.conversation.wording import is_question, tells_of_trouble
        from qa.questions.ask import answer_question

        text = reading.report.lines[0].text
        if diagnosis.ranked[0].support.probed or tells_of_trouble(text) or not is_question(text):
            return None
        reply = answer_question(text, self.knowledge)
        return reply if reply.known else None


def remember_last(diagnosis: "Diagnosis") -> None:
    """For `gpuqa verify` and `gpuqa feedback`, which concern the last answer."""
    from qa.feedback import remember
    from qa.verify.history import remember_answer
    from qa.verify.subject import subject_of

    remember_answer(subject_of(diagnosis.answer, diagnosis.reading))
    remember(diagnosis.reading, diagnosis.answer)


def shared_knowledge() -> "KnowledgeBase":
    """Kept open between calls of the Python API, so that only the first loads the model."""
    return _open_at(home())


def _opened(folder: Path) -> "KnowledgeBase":
    from kb.knowledge import KnowledgeBase  # late, so that the probe is under way by now

    return KnowledgeBase.open(folder)


_open_at = lru_cache(maxsize=1)(_opened)
