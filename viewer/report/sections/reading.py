"""The report's data as the sections read it, with the tally of what they leave out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import TypeVar

from viewer.model.manifest import Json
from viewer.present.activity import users_tools_sentence
from viewer.present.authenticity import IF_BELIEVED
from viewer.report.document import Line, Style
from viewer.report.options import FULL, Limits
from viewer.text import count, listed, one_line
from viewer.verify.finding import Finding, Mode
from viewer.verify.leading import shared_reasons

T = TypeVar("T")
STYLES: dict[str, Style] = {
    **dict.fromkeys(("admissible", "intact", "trusted", "clear", "yes", "same"), "good"),
    **dict.fromkeys(("rejected", "broken", "invalid", "fail", "no", "fault"), "bad"),
    **dict.fromkeys(("undetermined", "unknown", "not established", "not_recorded", "cannot_tell"), "doubt"),
}


def known_category(drift: Json) -> str | None:
    """None for a field that one run alone records."""
    return drift["category"] if drift.get("certain", True) else None


class Reading:
    def __init__(self, data: Json) -> None:
        self.data = data
        self.runs: list[Json] = data["runs"]
        self.comparisons: list[Json] = data["comparisons"]
        self.limits = FULL if data["full"] else Limits()
        self.left_out: Counter[tuple[str, str | None]] = Counter()
        self._by_id: dict[str, Json] = {run["id"]: run for run in self.runs}
        labels = Counter(one_line(run["label"], 60) for run in self.runs)
        self._names = {
            run["id"]: label
            if labels[label := one_line(run["label"], 60)] == 1
            else f"{label}@{run['content_sha256'][:6]}"
            for run in self.runs
        }

    @cached_property
    def reasons(self) -> list[tuple[Finding, list[str]]]:
        """The findings that lead, each with the ids of its runs."""
        as_finding = partial(Finding.model_validate, strict=False)
        found = ((run["id"], map(as_finding, run["findings"])) for run in self.runs)
        return shared_reasons(found, Mode(self.data["method"]["mode"]))

    @property
    def own_tools(self) -> str:
        return users_tools_sentence([entry["names"][0] for entry in self.data["method"]["tools"]], "the examiner’s")

    def run(self, run_id: str) -> Json:
        return self._by_id[run_id]

    def replay(self, run: Json, mode: str) -> list[Line]:
        """A mode takes the record at its word, which a broken seal makes worthless."""
        text = run["modes"][mode]["text"]
        return [Line(f"({text}, {IF_BELIEVED})", "quiet") if run["integrity"] == "broken" else Line(text)]

    def name(self, run_id: str) -> str:
        return self._names[run_id]

    def names(self, run_ids: Iterable[str], most: int = 4) -> str:
        distinct = list(dict.fromkeys(run_ids))
        if len(distinct) == len(self.runs) > 1:
            return "both runs" if len(distinct) == 2 else f"all {len(distinct):,} runs"
        return listed(map(self.name, distinct), most)

    def pair(self, comparison: Json) -> str:
        return f"{self.name(comparison['a'])} (A) and {self.name(comparison['b'])} (B)"

    def omit(self, number: int, noun: str, plural: str | None = None) -> list[Line]:
        """Counts what is left out for length, and gives the line that says so on the spot."""
        if number <= 0:
            return []
        self.left_out[noun, plural] += number
        return [Line(f"Left out for length: {count(number, noun, plural)}.", "quiet")]

    def some(self, items: Sequence[T], noun: str, plural: str | None = None) -> tuple[Sequence[T], list[Line]]:
        return items[: self.limits.rows], self.omit(len(items) - self.limits.rows, noun, plural)
