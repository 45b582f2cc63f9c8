"""Steps whose arguments or results hold a placeholder. Such a step neither parts two runs nor shows them the same."""

from array import array
from dataclasses import replace
from functools import lru_cache

from viewer.compare.alignment import align
from viewer.compare.discrepancy import Discrepancy, Doubt
from viewer.compare.events import events_with
from viewer.compare.placeholders import holds_placeholder, without_placeholders
from viewer.compare.values import Change
from viewer.graph.masks import Mask, MaskingDigester
from viewer.graph.match import MatchRule, masked_steps
from viewer.model.manifest import Json
from viewer.model.placeholders import CLUES
from viewer.model.run import Run
from viewer.model.transcript import DIGEST_BYTES, StepFlag, Steps
from viewer.store.digests import normal_arguments, payload
from viewer.store.events import read_step
from viewer.text import one_line


@lru_cache(maxsize=256)
def withheld_events(run: Run) -> frozenset[int]:
    """The positions of the events that hold a placeholder, or say that they were redacted."""
    suspects = events_with(run, [clue.encode() for clue in CLUES])
    return frozenset(at for at, _, event in suspects if event.get("redacted") or holds_placeholder(payload(event)))


def _withheld_steps(run: Run) -> set[int]:
    return {run.transcript.event_steps[position] for position in withheld_events(run)}


def reconciled_steps(a: Run, b: Run, masks: tuple[Mask, ...]) -> tuple[Steps, Steps, list[Discrepancy]]:
    """Both runs' steps, for this pair alone. Those that agree but for placeholders match, with unknown results."""
    steps = masked_steps(a, masks), masked_steps(b, masks)
    in_a, in_b = _withheld_steps(a), _withheld_steps(b)
    if not (in_a or in_b) or steps[0].are_replies != steps[1].are_replies:
        return *steps, []
    digester, doubts = MaskingDigester(masks), []
    actions = [bytearray(side.action_digests) for side in steps]
    results = [bytearray(side.result_digests) for side in steps]
    flags = [array("H", side.flags) for side in steps]
    for x, y, _ in align(*steps, MatchRule.ACTION):
        if not (x and y) or not (x in in_a or y in in_b):
            continue
        whole = _content(a, x, digester), _content(b, y, digester)
        is_redacted = any(read_step(run.transcript, step)[0].get("redacted") for run, step in ((a, x), (b, y)))
        left, right, places = without_placeholders(*whole, is_redacted)
        if digester.action(left) != digester.action(right):
            continue
        _make_equal(actions, x, y)
        is_nested = steps[0].has(x, StepFlag.NESTED) or steps[1].has(y, StepFlag.NESTED)
        if (places or is_nested) and digester.result(left["result"]) == digester.result(right["result"]):
            # What their sub-agents did is compared with the rest of the record.
            _make_equal(results, x, y)
            flags[0][x - 1] |= StepFlag.CUT
            flags[1][y - 1] |= StepFlag.CUT
        tool = one_line(left["name"], 40)
        for parts, value_a, value_b in places:
            what = "the reply" if steps[0].are_replies else f"the {parts[0]} of {tool}"
            doubts.append(Discrepancy(parts, Change.CHANGED, value_a, value_b, what, x, y, Doubt.WITHHELD))
    first, second = (
        replace(side, action_digests=bytes(actions[at]), result_digests=bytes(results[at]), flags=flags[at])
        for at, side in enumerate(steps)
    )
    return first, second, doubts


def _content(run: Run, step: int, digester: MaskingDigester) -> Json:
    """Masked first, since a placeholder in a masked field is noise like the rest of it."""
    action, result = read_step(run.transcript, step)
    if run.transcript.steps.are_replies:
        text = action.get("text")
        return {"name": "reply", "arguments": {"text": text.strip() if isinstance(text, str) else text}, "result": {}}
    fields = payload(result or {})
    fields |= {"output": digester.output(fields["output"])} if "output" in fields else {}
    arguments = digester.arguments(normal_arguments(action.get("arguments")))
    return {"name": action["name"], "arguments": arguments, "result": digester.content(fields)}


def _make_equal(columns: list[bytearray], x: int, y: int) -> None:
    cells = [slice((step - 1) * DIGEST_BYTES, step * DIGEST_BYTES) for step in (x, y)]
    columns[0][cells[0]] = columns[1][cells[1]] = min(columns[0][cells[0]], columns[1][cells[1]])
