"""The digest of a seed-state manifest, which is its seal. It is recomputed, never taken on trust."""

import json
from hashlib import sha256
from typing import Any

from viewer.errors import TrajscopeError
from viewer.model.manifest import Json
from viewer.model.sections import algorithm_name
from viewer.seal.fault import Component, Fault


def hashed_text(context: Json) -> str:
    pairs, seed = context.get("consumption_parameters"), context.get("initial_seed")
    sound_pairs = isinstance(pairs, list) and all(_is_text_pair(pair) for pair in pairs)
    if not (sound_pairs and isinstance(seed, str) and isinstance(context.get("algorithm"), str | int)):
        raise TrajscopeError("The context needs an algorithm, a text seed and a list of text pairs.")
    hashed = {
        "algorithm": algorithm_name(context["algorithm"]),
        "bypass": str(context.get("external_entropy_bypass")),
        "parameters": sorted(pairs or ()),
        "seed": seed,
    }
    return json.dumps(hashed, sort_keys=True, separators=(",", ":"))


def _is_text_pair(pair: Any) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and all(isinstance(part, str) for part in pair)


def replay_digest(context: Json) -> str:
    """Refuses what the format never seals."""
    text = hashed_text(context)
    if not context["initial_seed"].strip():
        raise TrajscopeError("Initial seed must be explicitly provided.")
    if algorithm_name(context["algorithm"]) == "OS_URANDOM":
        raise TrajscopeError("OS_URANDOM cannot be deterministically replayed; use a seeded algorithm.")
    return sha256(text.encode()).hexdigest()


def seed_state_of(manifest: Json) -> Json | None:
    """The seed state that a manifest was made from: its `context`, and its `replay_digest` if it had one."""
    capture = manifest.get("capture")
    state = capture.get("seed_state") if isinstance(capture, dict) else None
    return state if isinstance(state, dict) and isinstance(state.get("context"), dict) else None


def seed_state_faults(manifest: Json, file: str) -> list[Fault] | None:
    """None if the manifest carries no seed-state digest."""
    state = seed_state_of(manifest)
    if state is None or "replay_digest" not in state:
        return None
    stored = str(state["replay_digest"])
    try:
        computed = replay_digest(state["context"])
    except TrajscopeError as error:
        return [
            Fault(Component.MANIFEST, file, f"this seed state could never have been sealed. {error.message}", stored)
        ]
    if computed == stored.lower():
        return []
    return [
        Fault(
            Component.MANIFEST, file, "the seed state was edited: it does not match its replay_digest", stored, computed
        )
    ]
