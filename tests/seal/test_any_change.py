"""No change goes unseen, wherever it falls."""

import shutil
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.seal import tampering as t
from tests.support import run_folder, trajscope


def spliced(data, where, length, new):
    start = where % len(data)
    return data[:start] + new + data[start + length :]


def flipped(data, where, mask):
    return spliced(data, where, 1, bytes([data[where % len(data)] ^ mask]))


PLACES = st.randoms(use_true_random=True).map(lambda source: source.randrange(2**20))
FLIPS = st.builds(lambda where, mask: lambda data: flipped(data, where, mask), PLACES, st.integers(1, 255))
CHANGES = st.one_of(
    FLIPS,
    st.builds(lambda where, new: lambda data: spliced(data, where, 0, new), PLACES, st.binary(min_size=1, max_size=4)),
    st.builds(lambda where, length: lambda data: spliced(data, where, length, b""), PLACES, st.integers(1, 5000)),
    st.sampled_from([lambda data: data + b"\n", lambda data: data * 2, lambda data: None]),
)


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    key = t.make_key(folder)
    bundle = t.two_runs(folder, "--key", key)
    assert trajscope("verify", bundle, "--trust", t.public(key)).code == 0
    return bundle, t.public(key)


@pytest.fixture(scope="module")
def unsigned(signed, tmp_path_factory):
    copy = tmp_path_factory.mktemp("unsigned") / "bundle"
    return shutil.copytree(signed[0], copy, ignore=shutil.ignore_patterns("signatures"))


@contextmanager
def restored(bundle):
    files = {path: path.read_bytes() for path in bundle.rglob("*") if path.is_file()}
    try:
        yield
    finally:
        for path, data in files.items():
            path.write_bytes(data)


def change_one(folder, which, change):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    path = files[which % len(files)]
    data = change(path.read_bytes())
    path.unlink() if data is None else path.write_bytes(data)
    return path


@settings(max_examples=100)
@given(which=PLACES, change=FLIPS, rebagged=st.booleans())
def test_changing_any_byte_of_a_run_breaks_it_and_no_other(unsigned, which, change, rebagged):
    with restored(unsigned):
        change_one(run_folder(unsigned, "a"), which, change)
        if rebagged:
            t.rebag(unsigned)
        runs = t.verified(unsigned)
    assert {name: run["integrity"] for name, run in runs.items()} == {"a": "broken", "b": "intact"}


@settings(max_examples=150)
@given(which=PLACES, change=CHANGES, effort=st.integers(0, 2), trusting=st.booleans())
def test_no_change_to_the_payload_or_seals_of_a_signed_bundle_is_admissible(signed, which, change, effort, trusting):
    bundle, key = signed
    seals = [*bundle.glob("data/runs/*/seal.json"), bundle / "data/bundle.json"]
    with restored(bundle):
        path = change_one(bundle / "data", which, change)
        if effort == 2 and path.exists():
            # The forger also brings every statement above the change up to date.
            for statement in seals:
                if statement != path and path.is_relative_to(statement.parent):
                    t.refresh_digests(statement)
        if effort:
            t.rebag(bundle)
        outcome = trajscope("verify", bundle, *(["--trust", key] * trusting))
    assert outcome.code == 1, (path, outcome.out)


@given(which=PLACES, change=FLIPS)
def test_a_changed_envelope_is_trusted_only_if_what_it_signs_is_untouched(signed, which, change):
    bundle, key = signed
    envelope = t.envelopes(bundle)[which % 3]
    with restored(bundle):
        before = t.signed_parts(envelope)
        envelope.write_bytes(change(envelope.read_bytes()))
        is_same = t.signed_parts(envelope) == before
        outcome = trajscope("verify", bundle, "--trust", key)
    assert outcome.code == 1 or (is_same and outcome.code == 0)
