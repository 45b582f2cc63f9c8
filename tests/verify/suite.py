"""The named suite: each case is a bundle, with the verdict it must get and the rule that must give it.

A case starts from the reference run, which is admissible in every mode, and changes one thing. Its steps are
1: seq 0-3, 2: seq 4-6, 3: seq 7-10, 4: seq 11-16.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.seal import tampering as t
from tests.support import ABSENT, reference_events, run_folder

ADMISSIBLE, REJECTED, UNDETERMINED = "admissible", "rejected", "undetermined"
UNSTATED = object()
GENERATOR, MODEL = "generators.routing", "models.main"
REPOSITORY, RUNTIME, POLICY = "environment.repository", "environment.runtime", "environment.policy"
OTHER_HASH = "ab" * 32


@dataclass
class Case:
    name: str
    verdict: str
    rule: str
    # By default, the result that goes with the verdict.
    result: str | None = None
    mode: str = "seeded"
    manifest: dict = field(default_factory=dict)
    events: Callable = list
    renumber: bool = True
    # Changes to the reference manifest that make the target.
    target: dict | None = None
    # Applied to the bundle folder after sealing.
    tamper: Callable | None = None
    # KEY.pub stands for the signer's public key, and FINGERPRINT for the bundle's.
    options: tuple = ()
    signed: bool = False
    through: object = UNSTATED

    def __post_init__(self):
        self.result = self.result or {ADMISSIBLE: "pass", REJECTED: "fail", UNDETERMINED: "unknown"}[self.verdict]


def setting(at, /, **fields):
    def change(events):
        events[at] = {name: value for name, value in (events[at] | fields).items() if value is not ABSENT}
        return events

    return change


def adding(at, /, **event):
    return lambda events: [*events[:at], event, *events[at:]]


def dropping(at):
    return lambda events: [*events[:at], *events[at + 1 :]]


def in_run(name, old, new):
    return lambda bundle: t.replace(run_folder(bundle, "a") / name, old, new)


def lines(change):
    return lambda bundle: t.edit_lines(bundle, change)


def then_rebag(tamper):
    return lambda bundle: (tamper(bundle), t.rebag(bundle))


def removing(pattern):
    return lambda bundle: [shutil.rmtree(p) if p.is_dir() else p.unlink() for p in list(bundle.glob(pattern))]


def writing(name):
    return lambda bundle: (bundle / name).write_bytes(b"planted")


def forging(bundle):
    """Edits the manifest and brings every digest up to date, which leaves only the signature to tell."""
    in_run("manifest.json", b'"success"', b'"failure"')(bundle)
    t.refresh_digests(run_folder(bundle, "a") / "seal.json")
    t.refresh_digests(bundle / "data/bundle.json")
    t.rebag(bundle)


def warned(name, rule, **details):
    return Case(name, ADMISSIBLE, rule, "warn", **details)


TRUST = ("--trust", "KEY.pub")
LIGHT = ("--profile", "light")
BYPASS = {"type": "entropy_bypass", "source": "uuid.uuid4", "site": "agent.py:41"}
NO_DRAWS = {f"{GENERATOR}.first_words": ABSENT}
CHILD = {"scheme": "sha256-32", "root": "42", "identifier": "refund-desk/routing"}
DIRTY = {REPOSITORY: {"commit": "9505cacb7c710ed17125fcc6cb3669e8ddca6c8c", "dirty": True}}
SECOND_CALL = {name: value for name, value in reference_events()[1].items() if name != "seq"}

# One case a line reads better than the formatter's one argument a line.
# ruff: noqa: E501
# fmt: off
CASES = [
    # Sound records
    Case("reference-seeded", ADMISSIBLE, "generator.stream", through=4),
    Case("reference-exact", ADMISSIBLE, "boundary.retained", mode="exact", through=4),
    Case("reference-live", ADMISSIBLE, "model.pinned", mode="live", through=4),
    Case("same-code-in-target", ADMISSIBLE, "code.target", mode="exact", target={}),
    Case("same-environment-in-target", ADMISSIBLE, "environment.target", mode="live", target={}),
    Case("trusted-signature", ADMISSIBLE, "signature.required", signed=True, options=TRUST),
    Case("expected-fingerprint", ADMISSIBLE, "integrity.fingerprint", options=("--expect", "FINGERPRINT")),
    Case("bag-regenerated-unchanged", ADMISSIBLE, "integrity.bundle", tamper=t.rebag),

    # Seals and signers
    Case("event-edited", REJECTED, "integrity.events", tamper=lines(lambda old: t.edited(old, 6))),
    Case("event-edited-and-rebagged", REJECTED, "integrity.events", tamper=then_rebag(lines(lambda old: t.edited(old, 6)))),
    Case("event-removed", REJECTED, "integrity.events", tamper=lines(dropping(4))),
    Case("tail-cut-off", REJECTED, "integrity.events", tamper=then_rebag(lines(lambda old: old[:15]))),
    Case("manifest-edited", REJECTED, "integrity.manifest", tamper=in_run("manifest.json", b'"success"', b'"failure"')),
    Case("manifest-removed", REJECTED, "integrity.manifest", tamper=then_rebag(removing("data/runs/*/manifest.json"))),
    Case("seal-edited", REJECTED, "integrity.seal", tamper=then_rebag(in_run("seal.json", b'count": 17', b'count": 16'))),
    Case("seal-removed", REJECTED, "integrity.seal", tamper=then_rebag(removing("data/runs/*/seal.json"))),
    Case("run-removed", REJECTED, "integrity.seal", tamper=then_rebag(removing("data/runs/*"))),
    Case("file-added-to-run", REJECTED, "integrity.files", tamper=lambda b: writing("x")(run_folder(b, "a"))),
    Case("file-added-to-payload", REJECTED, "integrity.bundle", tamper=then_rebag(writing("data/x"))),
    Case("bundle-statement-removed", REJECTED, "integrity.bundle", tamper=then_rebag(removing("data/bundle.json"))),
    Case("bag-declaration-removed", REJECTED, "integrity.bundle", tamper=removing("bagit.txt")),
    Case("payload-manifest-removed", REJECTED, "integrity.bundle", tamper=removing("*manifest-sha256.txt")),
    Case("every-seal-removed", UNDETERMINED, "integrity.sealed", tamper=lambda b: [
        removing(name)(b) for name in ("*.txt", "data/bundle.json", "data/runs/*/seal.json", "data/runs/*/events.leaves")]),
    Case("other-fingerprint-expected", REJECTED, "integrity.fingerprint", options=("--expect", OTHER_HASH)),
    Case("resealed-after-fingerprint-was-kept", REJECTED, "integrity.fingerprint", tamper=forging, options=("--expect", "FINGERPRINT")),
    Case("resealed-under-a-signature", REJECTED, "signature.valid", signed=True, tamper=forging),
    Case("signature-spoiled", REJECTED, "signature.valid", signed=True, tamper=lambda b: t.spoil_signature(t.envelopes(b)[0])),
    Case("signature-stripped", REJECTED, "signature.required", signed=True, tamper=removing("signatures"), options=TRUST),
    Case("signature-required-of-unsigned", REJECTED, "signature.required", options=("--require-signature",)),
    Case("only-a-shipped-key", REJECTED, "signature.required", signed=True, options=("--require-signature",)),
    Case("light-profile-and-broken-seal", REJECTED, "integrity.events", tamper=lines(dropping(4)), options=LIGHT),
    warned("unknown-signer", "signature.valid", signed=True),
    warned("note-beside-the-payload", "integrity.complete", tamper=writing("notes.txt")),

    # The record itself
    Case("no-events", UNDETERMINED, "record.transcript", events=lambda _: [], through=None),
    Case("field-of-wrong-type", UNDETERMINED, "record.readable", manifest={"task.isolated_account": "yes"}),
    Case("line-that-is-no-event", UNDETERMINED, "record.readable", events=setting(11, type=ABSENT), through=3),
    Case("seq-missing", REJECTED, "record.sequence", mode="exact", events=dropping(4), renumber=False, through=1),
    Case("seq-repeated", REJECTED, "record.sequence", mode="exact", events=setting(11, seq=10), renumber=False, through=3),
    Case("seq-missing-may-hide-a-draw", UNDETERMINED, "record.sequence", events=dropping(4), renumber=False, through=1),

    # Task
    *(Case(f"other-task-{name}", REJECTED, "task.identity", target={f"task.{name}": value}, through=None) for name, value in {
        "id": "other", "version": "4", "seed": "8", "rules_sha256": OTHER_HASH, "engine_build": "desk-2",
        "configuration": {"refund_limit": 50}, "event_schema": "2"}.items()),
    Case("task-unstated-in-target", UNDETERMINED, "task.identity", target={"task": ABSENT}),
    Case("task-seed-written-as-number", ADMISSIBLE, "task.identity", target={"task.seed": 7}),
    warned("task-unrecorded", "task.identity", manifest={"task": ABSENT}),
    warned("seed-disclosure-unrecorded", "task.disclosure", manifest={"task.seed_disclosure": ABSENT}),
    warned("persistent-account", "task.account", manifest={"task.isolated_account": False}),

    # Generators
    Case("no-generators-section", UNDETERMINED, "generator.recorded", manifest={"generators": ABSENT}, events=dropping(7)),
    Case("no-generator-and-entropy-watched", ADMISSIBLE, "generator.recorded", manifest={"generators": {}}, events=dropping(7)),
    Case("no-generator-and-nothing-watched", UNDETERMINED, "generator.recorded", manifest={"generators": {}, "capture.watched": []}, events=dropping(7)),
    Case("draw-from-unlisted-generator", UNDETERMINED, "generator.recorded", events=setting(7, generator="other"), through=2),
    Case("seed-without-algorithm", REJECTED, "generator.algorithm", manifest={f"{GENERATOR}.algorithm": ABSENT}),
    Case("os-urandom", REJECTED, "generator.algorithm", manifest={f"{GENERATOR}.algorithm": "OS_URANDOM"}),
    Case("other-algorithm-in-target", REJECTED, "generator.algorithm", target={f"{GENERATOR}.algorithm": "PCG64"}),
    Case("other-algorithm-by-option", REJECTED, "generator.algorithm", options=("--algorithm", "PHILOX_4X32")),
    Case("same-algorithm-spelt-otherwise", ADMISSIBLE, "generator.algorithm", options=("--algorithm", "mt19937")),
    Case("generator-unstated-in-target", UNDETERMINED, "generator.algorithm", target={"generators": ABSENT}),
    Case("blank-seed", REJECTED, "generator.seed", manifest={f"{GENERATOR}.seed": " "}),
    Case("no-seed", REJECTED, "generator.seed", manifest={f"{GENERATOR}.seed": ABSENT}),
    Case("other-seed-in-target", REJECTED, "generator.seed", target={f"{GENERATOR}.seed": "43"}),
    Case("other-seed-type-in-target", REJECTED, "generator.seed", target={f"{GENERATOR}.seed_type": "str"}),
    Case("same-seed-in-hexadecimal", ADMISSIBLE, "generator.seed", target={f"{GENERATOR}.seed": "0x2a"}),
    Case("seed-not-of-its-type", UNDETERMINED, "generator.seed", manifest=NO_DRAWS | {f"{GENERATOR}.seed": "abc"}, events=dropping(7)),
    warned("seed-type-unrecorded", "generator.seed", manifest={f"{GENERATOR}.seed_type": ABSENT}),
    Case("other-implementation-in-target", REJECTED, "generator.implementation", target={f"{GENERATOR}.implementation": "numpy.random.RandomState"}),
    Case("other-version-of-a-guaranteed-stream", ADMISSIBLE, "generator.implementation", target={f"{GENERATOR}.version": "3.13.1"}),
    Case("other-version-of-an-unguaranteed-stream", UNDETERMINED, "generator.implementation", target={f"{GENERATOR}.version": "3.13.1"},
         events=setting(7, method="randrange", arguments=[100], value=81)),
    warned("implementation-unrecorded", "generator.implementation", manifest={f"{GENERATOR}.implementation": ABSENT}),
    Case("seed-without-parameters", REJECTED, "generator.parameters", manifest={f"{GENERATOR}.parameters": ABSENT}),
    Case("other-parameters-in-target", REJECTED, "generator.parameters", target={f"{GENERATOR}.parameters.review_probability": 0.2}),
    Case("contradictory-parameters", UNDETERMINED, "generator.parameters", manifest={f"{GENERATOR}.parameters": [["p", 0.1], ["p", 0.2]]}),
    warned("empty-parameters", "generator.parameters", manifest={f"{GENERATOR}.parameters": {}}),
    Case("child-seed-from-its-root", ADMISSIBLE, "generator.derivation", events=dropping(7),
         manifest=NO_DRAWS | {f"{GENERATOR}.seed": "265938516", f"{GENERATOR}.derived_from": CHILD}),
    Case("child-seed-not-from-its-root", REJECTED, "generator.derivation", manifest={f"{GENERATOR}.derived_from": CHILD}),
    warned("global-generator", "generator.shared", manifest={f"{GENERATOR}.scope": "global"}),
    warned("generator-shared-by-tasks", "generator.shared",
           events=adding(11, type="random", generator="routing", method="random", value=0.025010755222666936, task="worker-2")),
    Case("first-word-not-from-seed", REJECTED, "generator.stream", manifest={f"{GENERATOR}.first_words": ["5fe1dc66"]}, through=None),
    Case("draw-not-from-seed", REJECTED, "generator.stream", events=setting(7, value=0.5), through=2),
    Case("text-seed-recorded-as-number", REJECTED, "generator.stream", manifest={f"{GENERATOR}.seed_type": "str"}),
    Case("draw-not-from-seed-in-any-implementation", REJECTED, "generator.stream", events=setting(7, value=0.5),
         manifest=NO_DRAWS | {f"{GENERATOR}.implementation": ABSENT}),
    Case("draw-by-unlisted-method", UNDETERMINED, "generator.stream", events=setting(7, method="setstate"), through=2),
    Case("draw-without-value", UNDETERMINED, "generator.stream", through=2, events=setting(7, value=ABSENT)),
    Case("generator-that-cannot-be-run", UNDETERMINED, "generator.stream", manifest={f"{GENERATOR}.implementation": "rand_mt crate"}),
    *(Case(f"algorithm-{name}", UNDETERMINED, "generator.stream", events=dropping(7),
           manifest={GENERATOR: {"algorithm": name, "seed": "42", "seed_type": "int", "parameters": {}}})
      for name in ("Math.random", "crypto.getRandomValues", "unknown")),
    *(Case(f"impossible-draw-of-{name}", REJECTED, "generator.stream", manifest={f"{GENERATOR}.algorithm": name}, events=setting(7, value=0.5))
      for name in ("Mersenne_Twister_MT19937", "MT19937 (Mersenne Twister)", "mersenne-twister-19937", "mt19937ar")),
    Case("two-names-of-one-algorithm", ADMISSIBLE, "generator.algorithm", target={f"{GENERATOR}.algorithm": "Mersenne_Twister_MT19937"}),
    Case("draws-of-torch", UNDETERMINED, "generator.stream", manifest={f"{GENERATOR}.implementation": "torch", f"{GENERATOR}.first_words": ABSENT}),
    Case("generator-shared-by-threads", UNDETERMINED, "generator.shared",
         events=adding(8, type="random", generator="routing", method="random", value=0.025010755222666936, task="thread-1")),
    warned("hash-order-not-pinned", "generator.hash_order", manifest={f"{RUNTIME}.pythonhashseed": "random"}),
    warned("other-hash-order", "generator.hash_order", manifest={f"{RUNTIME}.pythonhashseed": "0"}, target={f"{RUNTIME}.pythonhashseed": "1"}),
    Case("hash-order-pinned", ADMISSIBLE, "generator.hash_order", manifest={f"{RUNTIME}.pythonhashseed": "0"}),
    *(Case(f"node-22.18.0-against-{version}", verdict, "environment.target", mode="exact",
           manifest={f"{RUNTIME}.node": "22.18.0"}, target={f"{RUNTIME}.node": version})
      for version, verdict in (("16.0.0", REJECTED), ("16", REJECTED), ("22", UNDETERMINED), (None, UNDETERMINED), ("v22.18.0", ADMISSIBLE))),
    Case("other-runtime-that-no-rule-knows", UNDETERMINED, "environment.target", mode="exact",
         manifest={f"{RUNTIME}.elixir": "1.18.0"}, target={f"{RUNTIME}.elixir": "1.12.0"}),

    # Entropy
    Case("critical-bypass", REJECTED, "entropy.bypass", events=adding(7, **BYPASS, critical=True), through=2),
    Case("critical-bypass-with-value-kept", ADMISSIBLE, "entropy.bypass", mode="exact", events=adding(7, **BYPASS, critical=True, value="7f")),
    Case("critical-bypass-with-value-lost", REJECTED, "entropy.bypass", mode="exact", events=adding(7, **BYPASS, critical=True), through=2),
    Case("bypass-of-unknown-weight", UNDETERMINED, "entropy.bypass", events=adding(7, **BYPASS), through=2),
    Case("harmless-bypass", ADMISSIBLE, "entropy.bypass", events=adding(7, **BYPASS, critical=False)),
    warned("entropy-not-watched", "entropy.watched", manifest={"capture.watched": ABSENT}),

    # Models
    Case("other-temperature-seeded", REJECTED, "model.parameters", target={f"{MODEL}.parameters.temperature": 1.0}),
    warned("other-temperature-live", "model.parameters", mode="live", target={f"{MODEL}.parameters.temperature": 1.0}),
    Case("floating-alias", REJECTED, "model.pinned", mode="live", manifest={f"{MODEL}.requested": "gpt-4o"}),
    Case("floating-alias-under-light-profile", REJECTED, "model.pinned", mode="live", manifest={f"{MODEL}.requested": "gpt-4o"}, options=LIGHT),
    Case("floating-alias-in-a-call", REJECTED, "model.pinned", mode="live", events=setting(1, model="claude-sonnet-4-5"), through=0),
    Case("call-names-the-model-itself", ADMISSIBLE, "model.pinned", mode="live", events=setting(1, model="gpt-4o-2024-08-06")),
    Case("model-not-in-table", UNDETERMINED, "model.pinned", mode="live", manifest={f"{MODEL}.requested": "house-model"}),
    Case("model-pinned-by-digest", ADMISSIBLE, "model.pinned", mode="live", manifest={f"{MODEL}.requested": "llama3", f"{MODEL}.digest": OTHER_HASH}),
    Case("other-model-served", UNDETERMINED, "model.served", mode="live", manifest={f"{MODEL}.served": "gpt-4o-2024-11-20"}),
    Case("other-model-served-mid-run", UNDETERMINED, "model.served", mode="live", events=adding(7, **SECOND_CALL, served="gpt-4o-2024-11-20"), through=2),
    Case("fingerprint-steady", ADMISSIBLE, "model.stable", mode="live", events=setting(1, fingerprint="fp_0001")),
    warned("fingerprint-changes-mid-run", "model.stable", mode="live", events=adding(7, **SECOND_CALL, fingerprint="fp_0002")),
    Case("template-for-input", REJECTED, "model.input", mode="live", events=setting(1, input=ABSENT, template="Hi {name}"), through=0),
    Case("placeholder-in-input", UNDETERMINED, "model.input", mode="live", events=setting(1, input="Refund {{order}}")),
    Case("input-not-kept", REJECTED, "model.input", mode="live", events=setting(1, input={"$artifact": OTHER_HASH})),
    Case("no-model-called", ADMISSIBLE, "model.determinism", events=dropping(1)),
    warned("temperature-zero", "model.determinism", manifest={f"{MODEL}.parameters.temperature": 0}, events=dropping(1)),
    warned("other-model-in-target", "model.target", mode="live", target={f"{MODEL}.requested": "gpt-4o-2024-11-20"}),
    warned("other-prompt-in-target", "model.target", mode="live", target={"agent.prompt_sha256": OTHER_HASH}),

    # Identity, not names
    Case("branch-for-commit", UNDETERMINED, "code.commit", mode="exact", manifest={f"{REPOSITORY}.commit": "main"}),
    warned("branch-for-commit-seeded", "code.commit", manifest={f"{REPOSITORY}.commit": "main"}),
    warned("branch-for-commit-under-light-profile", "code.commit", mode="exact", manifest={f"{REPOSITORY}.commit": "main"}, options=LIGHT),
    Case("submodule-on-a-branch", UNDETERMINED, "code.commit", mode="live", manifest={f"{REPOSITORY}.submodules": {"lib": "main"}}),
    Case("dirty-tree-without-hashes", UNDETERMINED, "code.worktree", mode="exact", manifest=DIRTY),
    Case("dirty-tree-with-empty-patches", UNDETERMINED, "code.worktree", mode="exact", manifest={f"{REPOSITORY}.dirty": True}),
    Case("dirty-tree-with-hashes", ADMISSIBLE, "code.worktree", mode="exact", manifest={f"{REPOSITORY}.unstaged_patch_sha256": OTHER_HASH}),
    Case("latest-tag-for-image", UNDETERMINED, "code.runtime", mode="live", manifest={f"{RUNTIME}.os_image": "python:latest"}),
    Case("bare-interpreter-name", UNDETERMINED, "code.runtime", mode="exact", manifest={f"{RUNTIME}.python": "python3"}),
    Case("no-lockfile-hash", UNDETERMINED, "code.lockfile", mode="exact", manifest={f"{RUNTIME}.lockfile_sha256": ABSENT}),
    Case("other-commit-in-target", REJECTED, "code.target", mode="exact", target={f"{REPOSITORY}.commit": "1" * 40}),
    Case("same-commit-abbreviated-in-target", ADMISSIBLE, "code.target", mode="exact", target={f"{REPOSITORY}.commit": "9505cac"}),
    Case("branch-in-target", UNDETERMINED, "code.target", mode="exact", target={f"{REPOSITORY}.commit": "main"}),
    Case("patched-tree-in-target", REJECTED, "code.target", mode="exact", target={f"{REPOSITORY}.staged_patch_sha256": OTHER_HASH}),
    Case("untracked-file-in-target", REJECTED, "code.target", mode="exact", target={f"{REPOSITORY}.untracked": {"x.py": OTHER_HASH}}),
    Case("tree-unstated-in-target", UNDETERMINED, "code.target", mode="exact", manifest=DIRTY | {f"{REPOSITORY}.dirty": False},
         target={f"{REPOSITORY}.staged_patch_sha256": ABSENT}),
    Case("other-lockfile-in-target", REJECTED, "code.target", mode="live", target={f"{RUNTIME}.lockfile_sha256": OTHER_HASH}),
    Case("other-image-in-target", REJECTED, "environment.target", mode="live", target={f"{RUNTIME}.os_image": f"sha256:{OTHER_HASH}"}),
    Case("other-python-in-target", REJECTED, "environment.target", mode="exact", target={f"{RUNTIME}.python": "3.12"}),
    Case("same-python-spelt-otherwise", ADMISSIBLE, "environment.target", mode="exact", target={f"{RUNTIME}.python": "Python 3.11.7"}),
    Case("other-package-in-target", REJECTED, "environment.target", mode="exact", target={f"{RUNTIME}.packages.httpx": "0.29.0"}),
    Case("same-packages-as-a-list", ADMISSIBLE, "environment.target", mode="exact", target={f"{RUNTIME}.packages": ["numpy==2.4.6", "httpx==0.28.1"]}),
    Case("other-policy-in-target", REJECTED, "environment.target", mode="live", target={f"{POLICY}.effective.network_profile": "open"}),
    Case("other-index-in-target", REJECTED, "environment.target", mode="live", target={"environment.indexes.handbook": "v2"}),
    Case("other-flag-in-target", REJECTED, "environment.target", mode="live", target={"environment.flags.partial_refunds": True}),
    warned("against-this-machine", "environment.assumed", options=("--against", "here")),
    Case("effective-policy-unrecorded", UNDETERMINED, "policy.effective", mode="live", manifest={f"{POLICY}.effective": ABSENT}),
    warned("policy-wider-than-intended", "policy.effective", mode="live",
           manifest={f"{POLICY}.intended.tools": ["read"], f"{POLICY}.effective.tools": ["read", "write"]}),
    Case("policy-narrower-than-intended", ADMISSIBLE, "policy.effective", mode="live",
         manifest={f"{POLICY}.intended.tools": ["read", "write"], f"{POLICY}.effective.tools": ["read"]}),
    warned("mid-run-transition", "policy.transition", mode="live", events=adding(7, type="transition", path="agent.tools", after=["shell"])),

    # Boundaries
    Case("boundary-not-declared", UNDETERMINED, "boundary.declared", mode="exact", manifest={"capture.boundaries": ["model", "tool"]}),
    warned("boundary-not-declared-under-light-profile", "boundary.declared", mode="exact", manifest={"capture.boundaries": ["model", "tool"]}, options=LIGHT),
    Case("tool-boundary-not-declared-under-light-profile", UNDETERMINED, "boundary.declared", mode="exact", manifest={"capture.boundaries": ["model"]}, options=LIGHT),
    Case("model-boundary-not-declared", UNDETERMINED, "boundary.declared", mode="live", manifest={"capture.boundaries": ["tool"]}),
    *(Case(f"{what}-not-kept", REJECTED, "boundary.retained", mode="exact", events=setting(seq, **{name: ABSENT}), through=through)
      for what, seq, name, through in (("model-reply", 1, "output", 0), ("retrieved-ids", 4, "documents", 1), ("tool-result", 6, "output", 1),
                                       ("draw", 7, "value", 2), ("external-body", 9, "body", 2), ("clock", 11, "value", 3))),
    Case("no-result-and-no-error", REJECTED, "boundary.retained", mode="exact", events=setting(6, output=ABSENT, error=False)),
    Case("tool-returned-null", ADMISSIBLE, "boundary.retained", mode="exact", events=setting(6, output=None)),
    Case("result-cut-short", REJECTED, "boundary.retained", mode="exact", events=setting(10, truncated=True), through=2),
    Case("result-in-missing-artifact", REJECTED, "boundary.retained", mode="exact", events=setting(6, output={"$artifact": OTHER_HASH})),
    Case("action-without-result", REJECTED, "boundary.result", mode="exact", events=dropping(14), through=3),
    Case("gap-in-transcript", REJECTED, "boundary.gap", mode="exact", events=adding(7, type="gap", what="external_read", why="redacted"), through=2),
    Case("gap-in-manifest", REJECTED, "boundary.gap", mode="exact", manifest={"gaps": [{"what": "observation", "why": "sampled"}]}, through=None),
    Case("damage-declared-in-manifest", UNDETERMINED, "boundary.gap", manifest={"gaps": [{"what": "events", "why": "damaged"}]}),
    Case("gap-that-hides-draws", UNDETERMINED, "boundary.gap", through=2,
         events=lambda events: adding(7, type="gap", what="random", why="sampled")(setting(7, value=0.025010755222666936)(events))),
    Case("unversioned-index", REJECTED, "boundary.index", mode="live", manifest={"environment.indexes": {}}, through=1),
    Case("index-at-latest", REJECTED, "boundary.index", mode="live", manifest={"environment.indexes.handbook": "handbook@latest"}),
    Case("index-declared-unversioned", REJECTED, "boundary.index", mode="live", manifest={"environment.indexes.handbook": False}),
    warned("external-read-without-freshness", "boundary.external", mode="exact", events=setting(9, cache=ABSENT)),
    Case("external-body-is-not-the-hashed-one", REJECTED, "boundary.external", mode="exact", events=setting(9, body={"$artifact": OTHER_HASH})),
    warned("check-without-result", "boundary.evidence", mode="exact", events=setting(15, passed=ABSENT)),
]
# fmt: on
