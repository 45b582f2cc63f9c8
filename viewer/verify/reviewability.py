"""The five questions a reviewer asks of a run, answered from its findings."""

from dataclasses import dataclass
from enum import StrEnum

from viewer.verify.finding import Finding, Result

_QUESTIONS = {
    "Which repository and working-tree state?": ("code.commit", "code.worktree"),
    "Which runtime, tools and policies?": ("code.runtime", "code.lockfile", "policy.effective", "policy.transition"),
    "Which inputs were mutable?": (
        "model.pinned",
        "model.served",
        "model.stable",
        "boundary.declared",
        "boundary.index",
        "boundary.external",
        "entropy.bypass",
    ),
    "Can another environment check the artifacts and tests?": (
        "boundary.evidence",
        "integrity.files",
        "code.commit",
        "code.lockfile",
    ),
    "What is missing, redacted or not retained?": (
        "boundary.declared",
        "boundary.retained",
        "boundary.result",
        "boundary.gap",
        "model.input",
        "record.readable",
        "record.sequence",
        "record.transcript",
    ),
}
_MOST_SENTENCES = 7
_TAMPERED = "The seal or its signature is broken, so the record cannot be taken at its word."


class Standing(StrEnum):
    CLEAR = "clear"
    WITH_CAVEATS = "with caveats"
    NOT_ESTABLISHED = "not established"


@dataclass(frozen=True)
class Answer:
    question: str
    standing: Standing
    answer: str
    rules: tuple[str, ...]


def reviewability(findings: list[Finding]) -> list[Answer]:
    if any(f.result is Result.FAIL and f.rule.startswith(("integrity.", "signature.valid")) for f in findings):
        return [Answer(question, Standing.NOT_ESTABLISHED, _TAMPERED, rules) for question, rules in _QUESTIONS.items()]
    return [
        _answer(question, rules, [f for f in findings if f.rule in rules]) for question, rules in _QUESTIONS.items()
    ]


def _answer(question: str, rules: tuple[str, ...], findings: list[Finding]) -> Answer:
    results = {finding.result for finding in findings}
    if not findings or any(result.blocks for result in results):
        standing = Standing.NOT_ESTABLISHED
    else:
        standing = Standing.WITH_CAVEATS if Result.WARN in results else Standing.CLEAR
    worst_first = sorted(findings, key=lambda finding: (list(Result).index(finding.result), rules.index(finding.rule)))
    sentences = list(dict.fromkeys(finding.message for finding in worst_first))
    if len(sentences) > _MOST_SENTENCES:
        shortfalls = len({finding.message for finding in findings if finding.result is not Result.PASS})
        hidden = shortfalls - _MOST_SENTENCES
        sentences[_MOST_SENTENCES:] = [f"The findings hold {hidden} more."] if hidden > 0 else []
    return Answer(question, standing, " ".join(sentences) or "Nothing was recorded.", rules)
