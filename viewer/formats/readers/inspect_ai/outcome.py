"""How an Inspect sample ended, judged as Inspect judges it."""

from typing import Any

from viewer.formats.draft import section
from viewer.formats.node import Node
from viewer.model.manifest import Json

_GRADES = {"C": "success", "I": "failure", "N": "failure", "P": "partial"}
_WORDS = {"yes": 1, "true": 1, "no": 0, "false": 0}


def headline_of(header: Node) -> tuple[str | None, str | None]:
    """The scorer that the log is summarised by, and the key within its value if that is an object."""
    header = header.lenient()
    declared = header["results"]["headline"] or header["eval"]["headline_metric"]
    scorer, key, metric = (declared[name].text() for name in ("scorer", "score", "metric"))
    summaries = list(header["results"]["scores"])
    fitting = [
        one
        for one in summaries
        if scorer in (None, one.get("scorer"))
        and key in (None, one.get("name"))
        and (metric is None or one["metrics"].has(metric))
    ]
    # A declaration that fits nothing is set aside. A log that did not finish has only the declaration.
    return next(((one.text_at("scorer"), one.text_at("name")) for one in fitting or summaries), (scorer, key))


def outcome_of(sample: Node, headline: tuple[str | None, str | None]) -> Json | None:
    scorer, key = headline
    scores = sample["scores"].without()
    chosen = scorer if scorer in scores else next(iter(scores), None)
    score = (sample["score"] if chosen is None else sample["scores"][chosen]).get("value")
    score = score[key] if isinstance(score, dict) and key in score else score
    status, message = _status(sample.holding(score)), None
    if invalidation := sample["invalidation"].lenient():
        status, message = "invalidated", invalidation.text_at("reason")
    elif error := sample["error"].lenient():
        status, message = "error", error.text_at("message") or error.text()
    elif limit := sample["limit"].lenient():
        message = f"{limit.get('type')} limit reached"
    return section(status=status, score=score, scores=sample.get("scores") or None, message=message)


def _status(score: Node) -> str | None:
    amount: Any = score.value
    if isinstance(amount, str):
        if amount in _GRADES:
            return _GRADES[amount]
        amount = _WORDS.get(amount.lower(), score.number())
    if isinstance(amount, int | float) and amount in (0, 1):
        return "success" if amount else "failure"
    return None
