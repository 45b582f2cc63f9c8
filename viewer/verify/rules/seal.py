"""Integrity and signer. These always cover the whole run, and belong to no replay mode."""

from collections.abc import Iterator

from viewer.model.run import Signer
from viewer.seal.fault import Component
from viewer.seal.layout import BUNDLE_SEAL
from viewer.text import as_sentence, listed
from viewer.verify.authenticity import Match, match_fingerprint
from viewer.verify.finding import Finding
from viewer.verify.rule import Context, Rule, rule

_RESTORE = "Get an unaltered copy from whoever sealed it, and keep this one as evidence of the change."


def _in_bundle(c: Context, name: str) -> str:
    return "/".join(filter(None, (c.exhibit.seal.root, name)))


@rule(
    "integrity.sealed", (), "The run has a seal.", "Seal it with `trajscope seal`, and keep the fingerprint elsewhere."
)
def sealed(c: Context) -> Iterator[Finding]:
    seal = c.exhibit.seal
    if not seal.is_sealed:
        yield c.unknown("The run is unsealed, so a change to it would not show.")
    elif seal.intake_reader:
        yield c.warns(
            f"The run was sealed from a {seal.intake_reader} file: that shows only that it is unchanged since intake."
        )
    else:
        yield c.passes("The run is sealed.", found=seal.fingerprint)


def _component_rule(component: Component, checks: str, intact: str) -> Rule:
    def check(c: Context) -> Iterator[Finding]:
        seal = c.exhibit.seal
        faults = [fault for fault in seal.faults if fault.component is component]
        steps = {placed.line: placed.step for placed in c.exhibit.events} if faults else {}
        for fault in faults:
            step = (steps.get(fault.line) or None) if fault.line else None
            place = {"file": _in_bundle(c, fault.file), "line": fault.line, "seq": fault.seq, "step": step}
            yield c.fails(as_sentence(fault.message), expected=fault.expected, found=fault.found, **place)
        # Matching a seal that is itself in doubt says nothing, and a seed state has only its digest.
        is_seal_sound = not any(fault.component is Component.SEAL or fault.file == BUNDLE_SEAL for fault in seal.faults)
        if (
            seal.is_sealed
            and not faults
            and is_seal_sound
            and (seal.bundle_fingerprint or component is Component.MANIFEST)
        ):
            yield c.passes(intact)

    return Rule(f"integrity.{component}", (), checks, _RESTORE, check)


@rule(
    "integrity.complete",
    (),
    "No other run was removed from the bundle or added to it, and it holds nothing that the seals do not cover.",
    "Ask for the bundle as it was sealed.",
)
def complete(c: Context) -> Iterator[Finding]:
    seal = c.exhibit.seal
    if others := [run_id for run_id in seal.removed_runs if run_id != c.manifest.run_id]:
        yield c.warns(f"Removed from the same bundle: {listed(others)}.", file=seal.root)
    if seal.added_runs:
        yield c.warns(f"In the bundle but not listed by it: the run in {listed(seal.added_runs)}.", file=seal.root)
    if seal.uncovered:
        yield c.warns(
            f"Present in the bundle but covered by no seal, and not read: {listed(seal.uncovered)}.", file=seal.root
        )
    if seal.bundle_fingerprint and not (seal.removed_runs or seal.added_runs or seal.uncovered or seal.faults):
        yield c.passes("The bundle holds every run it lists, and nothing else.", file=seal.root)


@rule(
    "integrity.fingerprint",
    (),
    "The bundle or the run has the fingerprint that was kept elsewhere (`--expect`).",
    "Check that the fingerprint belongs to this bundle. If it does, the bundle was sealed again.",
)
def fingerprint(c: Context) -> Iterator[Finding]:
    seal, expected = c.exhibit.seal, c.request.expected
    details = {"expected": ", ".join(expected), "file": seal.root or c.exhibit.manifest_file}
    own = seal.bundle_fingerprint, seal.fingerprint
    found = next((one for one in own if one in expected), seal.bundle_fingerprint or seal.fingerprint)
    match match_fingerprint(expected, own):
        case Match.MATCHES:
            yield c.passes("The fingerprint matches the one that was kept elsewhere.", found=found, **details)
        case Match.TOO_SHORT:
            yield c.unknown("The expected fingerprint is too short: only all of it can match.", found=found, **details)
        case Match.DIFFERS:
            yield c.fails("The fingerprint does not match the one that was kept elsewhere.", found=found, **details)


@rule(
    "signature.valid",
    (),
    "Every signature is sound and covers the seal as it is now.",
    "For a bad signature, get an unaltered copy. For an unknown signer, get their key some other way and trust it.",
)
def valid(c: Context) -> Iterator[Finding]:
    signatures = c.exhibit.seal.signatures
    for name, cause in signatures.faults:
        yield c.fails(f"The signature is invalid: {cause}.", file=_in_bundle(c, name))
    for signature in sorted(signatures.signatures, key=lambda item: item.key):
        details = {"found": signature.key, "file": c.exhibit.seal.root}
        if signature.trusted_as is not None:
            yield c.passes(f"Signed by the trusted key {signature.trusted_as}.", **details)
        elif signature.checked:
            yield c.warns("Signed by a key that came with the bundle and is not in your trust store.", **details)
        else:
            yield c.warns("A signature could not be checked, because its key is not at hand.", **details)


@rule(
    "signature.required",
    (),
    "A trusted key signed the run, where one is required (`--require-signature`, `--trust`).",
    "Have it signed with `trajscope sign`, and add the signer's key with `trajscope trust add`.",
)
def required(c: Context) -> Iterator[Finding]:
    signer = c.exhibit.seal.signatures.signer
    if c.request.require_signature and signer is Signer.TRUSTED:
        yield c.passes("The required trusted signature is there.")
    elif c.request.require_signature:
        yield c.fails("A trusted signature is required, and there is none.", expected="trusted", found=signer.value)
    elif signer is Signer.UNSIGNED and c.exhibit.seal.is_sealed and not c.request.expected:
        yield c.warns("Unsigned: the seal shows only self-consistency, since anyone can edit a run and seal it again.")


RULES = (
    sealed,
    _component_rule(
        Component.BUNDLE,
        "The bag is valid, and bundle.json covers all its payload.",
        "The bag and bundle.json are sound.",
    ),
    _component_rule(
        Component.SEAL, "The run's seal is the one that bundle.json lists.", "The seal is the one the bundle lists."
    ),
    _component_rule(Component.MANIFEST, "The manifest is as sealed.", "The manifest matches the seal."),
    _component_rule(
        Component.EVENTS, "No event was edited, removed, inserted or moved.", "Every event matches the seal."
    ),
    _component_rule(
        Component.FILES, "No artifact or original log was changed, removed or added.", "All other files match the seal."
    ),
    complete,
    fingerprint,
    valid,
    required,
)
