"""The Compare tab's two pages of prose. Both read evidence, so they are made in a job."""

from viewer.compare.checks import Answer, SameActionsVerdict, outcome_checks, same_actions_test
from viewer.compare.pair import Comparison
from viewer.compare.shown import ShownDifferently, candidate_drift, explanation
from viewer.gui.compare.document import Build, Document, escaped, paragraph, prepared
from viewer.present.legends import DRIFT_CAVEAT

_ANSWERS = {Answer.YES: ("✓", "good"), Answer.NO: ("✕", "bad"), Answer.NOT_RECORDED: ("–", "plain")}
_VERDICTS = {
    SameActionsVerdict.SAME: ("✓", "good"),
    SameActionsVerdict.FAULT: ("✕", "bad"),
    SameActionsVerdict.DIFFERENT_ACTIONS: ("–", "plain"),
    SameActionsVerdict.CANNOT_TELL: ("?", "doubt"),
}
_MOST_CANDIDATES = 8


def checks_page(comparison: Comparison) -> Build:
    test = same_actions_test(comparison)
    rows = [("Same-actions test", *_VERDICTS[test.verdict], test.verdict.label, test.sentence)]
    rows += [(c.title, *_ANSWERS[c.answer], c.answer.label, c.sentence) for c in outcome_checks(comparison)]
    cells = (
        f'<tr><td style="white-space: nowrap"><b>{title}</b></td>'
        f'<td style="white-space: nowrap" class="{tone}">{mark} {answer}</td><td>{escaped(sentence)}</td></tr>'
        for title, mark, tone, answer, sentence in rows
    )
    table = f'<table cellspacing="0" cellpadding="7">{"".join(cells)}</table>'
    return lambda _: table


def causes_page(comparison: Comparison, shown: ShownDifferently | None) -> Build:
    sentences = explanation(comparison, shown)
    if not sentences:
        return lambda _: paragraph("The runs do not part, and nothing recorded was shown to them differently.")
    # Masks do not reach manifests, so there is nothing to ignore in what was shown from the start.
    seen = prepared([shown.difference], comparison.matching if shown.step else None) if shown else []
    candidates = candidate_drift(comparison)
    drift = prepared(candidates[:_MOST_CANDIDATES])

    def build(page: Document) -> str:
        caveat = paragraph(DRIFT_CAVEAT, "plain") if drift else ""
        return (
            paragraph(sentences[0], bold=True)
            + page.fields(seen)
            + f'<p style="margin-top: 14px"><b>{escaped(sentences[1])}</b></p>{caveat}'
            + page.fields(drift, len(candidates))
        )

    return build
