"""One event against another: what counts of each, and how the two differ."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from viewer.compare import noise
from viewer.compare.discrepancy import Discrepancy, Doubt
from viewer.compare.events import Placed, stored_artifact
from viewer.compare.exchanges import Exchanges, forced_endings
from viewer.compare.placeholders import without_placeholders
from viewer.compare.values import Change, Difference, Path, differences, dotted
from viewer.files.jsonforms import comparable
from viewer.files.jsontext import parse_embedded
from viewer.graph.masks import MaskingDigester
from viewer.graph.match import Matching, MatchRule
from viewer.model.event import referenced_artifact
from viewer.model.manifest import Json, Model
from viewer.model.placeholders import is_placeholder
from viewer.model.run import Run
from viewer.store.digests import by_content, normal_arguments, payload
from viewer.store.events import resolved_input
from viewer.text import one_line
from viewer.verify.pinning import is_echo

# Leaving one of these out says that there was none. Leaving out any other field says nothing.
_TELLING_ABSENCE = (
    "error",
    "error_types",
    "changed_arguments",
    "accepted",
    "within a sub-agent",
    "calls",
    "words",
    "ending",
)
_PAYLOADS = ("text", "output", "calls", "words", "documents", "body", "content", "content_sha256", "value")
_PLAIN_STEP = noise.EVENT_FIELDS - {"parent"} | {"name", "arguments"}
_MARKS = {"truncated": Doubt.CUT, "redacted": Doubt.WITHHELD}
_LARGEST_SHOWN_ARTIFACT = 2**20
_NAMED_BY = {
    "action": ("the call to", "name"),
    "artifact": ("the artifact", "name"),
    "check": ("the check", "name"),
    "external_read": ("the external read from", "service"),
    "policy_decision": ("the policy decision on", "operation"),
    "random": ("the draw from", "generator"),
    "retrieval": ("the retrieval from", "index"),
    "transition": ("the change of", "path"),
}
_REQUEST_PARTS = {
    "the system prompt": ("system", "developer", "instructions", "systemInstruction", "system_instruction"),
    "the tool schemas": ("tools", "functions", "toolConfig"),
    "the response format": ("response_format", "output_format", "format", "responseSchema"),
}


class Form(NamedTuple):
    placed: Placed
    kind: str
    fields: Json
    # The model's words, where they do not count.
    words: Any = None

    @property
    def what(self) -> str:
        if self.kind == "message":
            return f"the {one_line(str(self.fields.get('role', 'unnamed')), 20)} message"
        title, field = _NAMED_BY.get(self.kind, ("", ""))
        if (name := self.placed.event.get(field)) is not None:
            return f"{title} {one_line(str(name), 40)}"
        return f"the {one_line(self.kind.replace('_', ' '), 40)}"


class EventForms:
    def __init__(self, a: Run, b: Run, matching: Matching) -> None:
        self._runs = a, b
        self._models = [run.manifest().models or {} for run in self._runs]
        self._digester = MaskingDigester(matching.masks)
        self._exchanges = Exchanges(self._digester)
        self._counts_words = matching.rule is MatchRule.MESSAGES
        self._known: dict[tuple[bytes, bytes], list[Difference]] = {}

    def hear(self, event: Json) -> None:
        if event["type"] == "model_call":
            self._exchanges.hear(self._exchanges.reply(event.get("output"))[1])
        elif event["type"] == "message" and event.get("role") in noise.SPEAKERS:
            self._exchanges.hear(self._digester.content(event.get("text")))

    def of(self, side: int, placed: Placed, with_calls: bool, is_resolved: bool = False) -> Form:
        """No fields are left where nothing of the event counts."""
        event, kind = placed.event, placed.event["type"]
        if kind == "action" and _PLAIN_STEP.issuperset(event):
            return Form(placed, kind, {})
        fields = payload(event)
        for name in ("task", *noise.FIELDS_BY_TYPE.get(kind, ())):
            fields.pop(name, None)
        words = {name: fields.pop(name) for name in noise.WORDS_BY_TYPE.get(kind, ()) if name in fields} or None
        own: Json = {}
        if kind == "model_call":
            own, words = self._exchange(side, placed, fields, with_calls, is_resolved)
        elif kind == "message" and fields.get("role") in noise.SPEAKERS:
            return self._spoken(side, placed, fields)
        elif kind == "action":
            arguments = fields.pop("arguments", None)
            if fields.get("accepted") is True:
                del fields["accepted"]
            if event.get("parent") is None:
                # The step answers for these.
                fields = {name: item for name, item in fields.items() if name not in ("name", "accepted", "truncated")}
            else:
                own = {"arguments": self._digester.arguments(normal_arguments(arguments))}
        elif kind == "observation" and "output" in fields:
            fields["output"] = self._digester.output(fields["output"])
        elif kind == "entropy_bypass" and fields.get("critical") is False:
            # Libraries draw these on first use, so they depend on what the process did before the run.
            return Form(placed, kind, {})
        if self._digester.has_masks and _inline_body(fields):
            fields.pop("content_sha256", None)
        fields = self._digester.content(fields) | own
        if self._counts_words and words is not None:
            fields["words"] = self._digester.content(words)
        if event.get("parent") is not None:
            fields["within a sub-agent"] = True
        elif kind != "action" and not fields:
            fields["type"] = kind
        return Form(placed, kind, fields, words)

    def _spoken(self, side: int, placed: Placed, fields: Json) -> Form:
        text, role = fields.pop("text", None), fields.pop("role")
        if self._runs[side].transcript.steps.are_replies and role != "reasoning" and "parent" not in placed.event:
            text = None
        if self._counts_words and text is not None:
            fields["text"] = text
        elif fields.keys() <= {*_MARKS, "agent"}:
            return Form(placed, "message", {}, text)
        return Form(placed, "message", self._digester.content(fields) | {"role": "model's"})

    def _exchange(
        self, side: int, placed: Placed, fields: Json, with_calls: bool, is_resolved: bool
    ) -> tuple[Json, Any]:
        given, output = fields.pop("input", None), fields.pop("output", None)
        run = self._runs[side]
        if isinstance(given, dict) and "$continues" in given:
            given = resolved_input(run.transcript, placed.position) if is_resolved else given | {"$continues": True}
        elif is_resolved:
            given = parse_embedded(self._opened(side, given))
        own = {} if given is None else {"input": self._exchanges.request(given, with_calls)}
        if is_placeholder(output):
            return own | {"calls": output}, None
        calls, words = self._exchanges.reply(output)
        if endings := ", ".join(forced_endings(words)):
            own["ending"] = endings
        return own | ({"calls": calls} if calls and with_calls else {}), words

    def _opened(self, side: int, value: Any) -> Any:
        """The text that a reference stands for, where the run holds it."""
        digest = referenced_artifact(value)
        data = stored_artifact(self._runs[side], digest) if digest else None
        try:
            return value if data is None or len(data) > _LARGEST_SHOWN_ARTIFACT else data.decode()
        except UnicodeDecodeError:
            return value

    def between(self, x: Form, y: Form) -> Iterator[Discrepancy]:
        """Also where the two are equal, but withhold something."""
        a, b = dict(x.fields), dict(y.fields)
        marks = {name for name in _MARKS if any([a.pop(name, None), b.pop(name, None)])}
        if x.kind == "model_call":
            self._state_usual(a, b)
        if any(comparable(a.get(name)) != comparable(b.get(name)) for name in ("body", "content")):
            a["content_sha256"] = b["content_sha256"] = None
        for name in a.keys() & b.keys():
            if referenced_artifact(a[name]) or referenced_artifact(b[name]):
                opened = (self._digester.content(self._opened(at, side[name])) for at, side in enumerate((a, b)))
                a[name], b[name] = (None, None) if by_content(a[name]) == by_content(b[name]) else opened

        def found(difference: Difference, doubt: Doubt | None) -> Discrepancy:
            parts = (x.kind, *difference.parts)
            what = _part_of_call(difference.parts) if x.kind == "model_call" else x.what
            steps = x.placed.step, y.placed.step
            return Discrepancy(parts, difference.change, difference.a, difference.b, what, *steps, doubt)

        if is_placeholder(a.get("calls")) or is_placeholder(b.get("calls")):
            a, b = ({"calls": None} | side | {"words": None} for side in (a, b))
        a, b, places = without_placeholders(a, b, "redacted" in marks)
        for parts, value_a, value_b in places:
            yield found(Difference(parts, Change.CHANGED, value_a, value_b), Doubt.WITHHELD)
        for difference in self._differences(a, b, ()):
            yield found(difference, self._doubt(difference, x, y, "truncated" in marks))
        for name in () if places else sorted(marks):
            yield found(Difference((name,), Change.CHANGED, x.fields.get(name), y.fields.get(name)), _MARKS[name])

    def _state_usual(self, a: Json, b: Json) -> None:
        """A call states its parameters and tools only where they are not the manifest's."""
        for side, fields, other in ((0, a, b), (1, b, a)):
            agent = self._runs[side].manifest().agent if "tools" in other and "tools" not in fields else None
            usual = {"parameters": self._model(side, fields).parameters, "tools": agent and agent.tools}
            fields |= {name: value for name, value in usual.items() if value and name in other and name not in fields}

    def _model(self, side: int, call: Json) -> Model:
        return self._models[side].get(str(call.get("model", "main"))) or Model()

    def _doubt(self, difference: Difference, x: Form, y: Form, is_cut: bool) -> Doubt | None:
        field, a, b = difference.parts[0], difference.a, difference.b
        is_one_sided = difference.change is not Change.CHANGED
        if is_cut and (field in _PAYLOADS or (field == "input" and (is_one_sided or _is_start_of(a, b)))):
            return Doubt.CUT
        if is_one_sided and len(difference.parts) == 1 and field not in _TELLING_ABSENCE:
            return Doubt.ONE_SIDED
        if (x.kind, field) == ("model_call", "served") and (
            is_echo(a, self._model(0, x.fields).requested, b) or is_echo(b, self._model(1, y.fields).requested, a)
        ):
            return Doubt.ALIAS
        return None

    def _differences(self, a: Any, b: Any, parts: Path) -> Iterator[Difference]:
        """deepdiff is slow, and each input repeats the last. So it sees only what is unequal, and that once."""
        key = comparable(a), comparable(b)
        if key[0] == key[1]:
            return
        if len(parts) < 3 and type(a) is type(b) and isinstance(a, dict | list):
            left, right = (value if isinstance(value, dict) else dict(enumerate(value)) for value in (a, b))
            for name in sorted(left.keys() | right.keys()):
                if name in left and name in right:
                    yield from self._differences(left[name], right[name], (*parts, name))
                else:
                    change = Change.ONLY_A if name in left else Change.ONLY_B
                    yield Difference((*parts, name), change, left.get(name), right.get(name))
        elif isinstance(a, dict | list):
            if key not in self._known:
                self._known[key] = differences(a, b)
            yield from (Difference((*parts, *item.parts), item.change, item.a, item.b) for item in self._known[key])
        else:
            yield Difference(parts, Change.CHANGED, a, b)


def _inline_body(fields: Json) -> bool:
    body = fields.get("body", fields.get("content"))
    return body is not None and not referenced_artifact(body)


def _is_start_of(a: Any, b: Any) -> bool:
    if not (isinstance(a, str) and isinstance(b, str)):
        return True
    shorter, longer = sorted((a, b), key=len)
    return longer.startswith(shorter.rstrip(".…"))


def _part_of_call(parts: Path) -> str:
    if parts[0] not in ("input", "tools", "parameters"):
        titles = {"served": "the served model", "calls": "the model's tool calls", "words": "the model's words"}
        return titles.get(str(parts[0]), f"the model call's {one_line(str(parts[0]), 40)}")
    if title := next(
        (title for title, keys in _REQUEST_PARTS.items() if any(part in keys for part in parts[:4])), None
    ):
        return title
    is_setting = parts[1:] and all(isinstance(part, str) for part in parts)
    return f"the request's {one_line(dotted(parts[1:]), 40)}" if is_setting else "the model's input"
