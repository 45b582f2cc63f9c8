"""The models: which ones answered, with what parameters and to what input."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.files.jsonforms import dump_line
from viewer.model.event import ModelCall, artifact_references
from viewer.model.manifest import Model
from viewer.verify.exhibit import Placed
from viewer.verify.finding import Finding, Result
from viewer.verify.pinning import Pinning, bare_name, is_echo
from viewer.verify.rule import LIVE, SEEDED, Context, first_few, rule

_PLACEHOLDER = re.compile(rb"\{\{ *[A-Za-z_][\w.]* *\}\}")


def _pairs(c: Context) -> Iterator[tuple[str, Model, Model]]:
    stated = c.target.models or {}
    return ((name, model, stated.get(name, Model())) for name, model in (c.manifest.models or {}).items())


def _called(c: Context, call: ModelCall) -> str | None:
    """The manifest's name for the model that a call went to. A call may also give the model's own name."""
    models = c.manifest.models or {}
    if call.model in models:
        return call.model
    if call.model is None:
        return next(iter(models)) if len(models) == 1 else None
    return next((name for name, model in models.items() if call.model in (model.requested, model.served)), None)


@rule(
    "model.parameters",
    SEEDED + LIVE,
    "Each model's sampling parameters are the same in the target. For `live`, a change only warns.",
    "Record the sampling parameters that were sent, and replay with the same ones.",
)
def parameters(c: Context) -> Iterator[Finding]:
    for name, model, target in _pairs(c):
        what = f"models.{name}.parameters"
        findings = (
            []
            if model.parameters is not None
            else [c.warns(f"The sampling parameters of model {name} were not recorded.")]
        )
        if model.parameters or target.parameters:
            findings += c.settings_in_target(what, model.parameters or {}, target.parameters, modes=SEEDED)
            findings += c.settings_in_target(what, model.parameters or {}, target.parameters, Result.WARN, LIVE)
        yield from c.or_passes(findings, f"Model {name} has its sampling parameters.", found=model.parameters)


@rule(
    "model.pinned",
    SEEDED + LIVE,
    "Each model was requested by a name that cannot move. For `seeded`, a name that can only warns.",
    "Request a dated snapshot or record a digest. If the name is pinned, add it to your own models.toml.",
    optional_when_light=True,
)
def pinned(c: Context) -> Iterator[Finding]:
    models = c.manifest.models or {}
    for name, model in models.items():
        status, reason = c.request.pinning.of_model(model)
        called = model.requested or model.served
        if status is Pinning.PINNED:
            yield c.passes(f"Model {name} is pinned: {reason}.", found=called)
            continue
        is_floating = status is Pinning.FLOATING
        message = (
            f"Model {name} is a floating alias: {reason}."
            if is_floating
            else f"Whether model {name} is pinned is unknown: {reason}."
        )
        yield c.say(
            Result.FAIL if is_floating else Result.UNKNOWN, message, expected="a pinned model", found=called, modes=LIVE
        )
        yield c.warns(message, expected="a pinned model", found=called, modes=SEEDED)
    yield from first_few(_strays(c), 5)


def _strays(c: Context) -> Iterator[Finding]:
    first_calls = {call.event.model: call for call in reversed(c.events_of(ModelCall))}
    for name, call in first_calls.items():
        if _called(c, call.event) is not None:
            continue
        details = {"found": name, "at": call, "modes": LIVE}
        if name and c.request.pinning.of_name(name)[0] is Pinning.FLOATING:
            yield c.fails("A call went to a floating alias that the manifest does not list.", **details)
        else:
            yield c.unknown("A call went to a model that the manifest does not list.", **details)


@rule(
    "model.served",
    LIVE,
    "The model that answered is the one that was requested.",
    "Record the served name from each reply, and request that snapshot.",
)
def served(c: Context) -> Iterator[Finding]:
    replies: dict[str | None, dict[str, Placed[ModelCall] | None]] = {}
    for reply in c.events_of(ModelCall):
        if reply.event.served:
            replies.setdefault(_called(c, reply.event), {}).setdefault(reply.event.served, reply)
    for name, model, _ in _pairs(c):
        # Each name that answered, with the first call to give it unless the manifest does.
        answers = replies.get(name, {}) | ({model.served: None} if model.served else {})
        if not model.requested or not answers:
            yield c.warns(f"Model {name} does not record both the requested and the served name.")
            continue
        if c.request.pinning.of_name(model.requested)[0] is Pinning.PINNED:
            result, message = Result.UNKNOWN, f"Model {name} was requested by a pinned name, yet another one answered."
        else:
            result, message = Result.WARN, f"Model {name} was served under another name."
        others = (
            c.say(result, message, expected=model.requested, found=answer, at=call)
            for answer, call in answers.items()
            if _snapshot(answer) != _snapshot(model.requested)
        )
        yield from c.or_passes(first_few(others, 5), f"Model {name} was served as requested.", found=model.requested)


def _snapshot(name: str) -> str:
    """Bedrock and Vertex spell the same snapshot in their own ways."""
    return re.sub(r"-v\d+(:\d+)?$", "", bare_name(name).replace("@", "-"))


@rule(
    "model.stable",
    SEEDED + LIVE,
    "The served model and its fingerprint stay the same through the run.",
    "Treat steps before and after the change as coming from different backends.",
)
def stable(c: Context) -> list[Finding]:
    calls, models = c.events_of(ModelCall), c.manifest.models or {}

    def changes() -> Iterator[Finding]:
        for field, what in (("served", "served model"), ("fingerprint", "fingerprint")):
            last: dict[str | None, str | None] = {name: getattr(model, field) for name, model in models.items()}
            for call in calls:
                name, now = _called(c, call.event) or call.event.model, getattr(call.event, field)
                requested = models[name].requested if name in models else None
                if field == "served" and is_echo(now, requested, last.get(name)):
                    continue
                is_first = field == "served" and is_echo(last.get(name), requested, now)
                if now and last.get(name) not in (None, now) and not is_first:
                    yield c.warns(
                        f"The {what} of model {name} changed mid-run.", expected=last[name], found=now, at=call
                    )
                last[name] = now or last.get(name)

    has_identity = any(call.event.served or call.event.fingerprint for call in calls)
    return (
        c.or_passes(first_few(changes(), 5), "No served model or fingerprint changed mid-run.") if has_identity else []
    )


def _is_template(value: Any) -> bool:
    return isinstance(value, dict) and not {"template", "template_id", "prompt_template"}.isdisjoint(value)


@rule(
    "model.input",
    LIVE,
    "Each model call keeps its resolved input, whole, and not a template.",
    'Record the request as it was sent. If it really holds `{{…}}`, mark the event `"resolved": true`.',
)
def resolved_input(c: Context) -> list[Finding]:
    calls = c.events_of(ModelCall)

    def faults() -> Iterator[Finding]:
        for call in calls:
            event = call.event
            vouched = (event.model_extra or {}).get("resolved")
            if _is_template(event.input) or vouched is False or (event.input is None and event.template is not None):
                yield c.fails("A model call keeps a template where its resolved input belongs.", at=call)
            elif (
                event.input is None
                or event.truncated
                or (call.missing_artifacts and not c.exhibit.artifacts.issuperset(artifact_references(event.input)))
            ):
                # A log that never claimed to keep inputs leaves the question open rather than failing it.
                result = Result.FAIL if "model" in c.boundaries else Result.UNKNOWN
                yield c.say(result, "The input of a model call was not kept whole.", at=call)
            elif vouched is not True and (placeholder := _PLACEHOLDER.search(dump_line(event.input))):
                yield c.unknown(
                    "The input of a model call looks like an unfilled template.", found=placeholder[0].decode(), at=call
                )

    return c.or_passes(first_few(faults(), 5), "Every model call keeps its resolved input.") if calls else []


@rule(
    "model.determinism",
    SEEDED + LIVE,
    "Nothing rests on a hosted model giving the same words twice, at any temperature.",
    "To get the same words, replay in `exact` mode from the recorded replies.",
)
def determinism(c: Context) -> Iterator[Finding]:
    for name, model, _ in _pairs(c):
        temperature = (model.parameters or {}).get("temperature")
        if model.deterministic or (temperature == 0 and temperature is not False):
            claim = "is claimed to be deterministic" if model.deterministic else "ran at temperature 0"
            yield c.warns(f"Model {name} {claim}, but temperature 0 is not determinism.", found=temperature)
    if calls := c.events_of(ModelCall):
        yield c.warns("The seed does not govern a hosted model's words.", at=calls[0])
    elif "model" in c.boundaries:
        yield c.passes("No model was called up to here.")


@rule(
    "model.target",
    LIVE,
    "Notes another model, agent or prompt in the target. Testing such a change is what `live` is for.",
    "Read differences in the replay as possibly due to this change.",
)
def in_target(c: Context) -> list[Finding]:
    findings = list(
        c.paths_in_target((f"agent.{name}" for name in ("name", "version", "prompt_sha256", "tools")), Result.WARN)
    )
    for name, model, target in _pairs(c):
        findings += c.in_target(f"models.{name}.requested", model.requested, target.requested, Result.WARN)
    return c.or_passes(findings, "The target has the same models and agent.") if c.has_target else []


RULES = (parameters, pinned, served, stable, resolved_input, determinism, in_target)
