"""Published known answers for the standards that a seal rests on."""

import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519

from viewer.files.location import Location
from viewer.files.storage import Storage
from viewer.seal.bag import validate_bag
from viewer.seal.dsse import add_signature, read_envelope
from viewer.seal.keys import parse_public_key, public_pem, verifies
from viewer.seal.merkle import leaf_hash, merkle_root, node_hash


@pytest.fixture(scope="module")
def vectors(shared):
    return lambda name: json.loads((shared / "vectors" / name).read_bytes())


def test_the_bagit_conformance_suite(shared):
    bags = sorted(shared.glob("vectors/bagit/*/*/*"))
    with Storage() as storage:
        faults = {bag: validate_bag(storage, Location(str(bag)), storage.listing(Location(str(bag)))) for bag in bags}
    assert {bag.parent.name for bag in bags} == {"valid", "invalid"}
    assert {bag: found for bag, found in faults.items() if bool(found) != (bag.parent.name == "invalid")} == {}


def test_the_dsse_specification_vector_in_both_encodings(vectors):
    vector = vectors("dsse.json")["specification_vector"]
    envelope = read_envelope(json.dumps(vector["envelope"]).encode())
    key = parse_public_key(vector["public_key_pem"].encode())
    assert envelope.signed_bytes == vector["pae"].encode()
    for signature in (envelope.signatures[0][1], base64.b64decode(vector["sig_der_base64"])):
        assert verifies(key, signature, envelope.signed_bytes)
        assert not verifies(key, signature, envelope.signed_bytes + b"!")


def test_the_in_toto_vector_is_reproduced(vectors):
    vector = vectors("dsse.json")["ed25519_in_toto"]
    text = json.dumps(vector["envelope"])
    envelope = read_envelope(text.encode())
    key = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
    assert envelope.signed_bytes == vector["pae_utf8"].encode()
    assert json.loads(add_signature(None, envelope.payload, key)) == vector["envelope"]
    assert public_pem(parse_public_key(vector["public_key_openssh"].encode())).decode() == vector["public_key_pem"]
    url_safe = base64.urlsafe_b64encode(envelope.signatures[0][1]).decode().rstrip("=")
    assert read_envelope(text.replace(vector["envelope"]["signatures"][0]["sig"], url_safe).encode()) == envelope


def audit_path(index, leaves):
    """RFC 6962, section 2.1.1: each sibling, with whether it stands on the left."""
    if len(leaves) == 1:
        return []
    split = 1 << (len(leaves) - 1).bit_length() - 1
    if index < split:
        return [*audit_path(index, leaves[:split]), (merkle_root(leaves[split:]), False)]
    return [*audit_path(index - split, leaves[split:]), (merkle_root(leaves[:split]), True)]


def test_merkle_roots_and_inclusion_proofs(vectors):
    vector = vectors("merkle.json")
    leaves = [leaf_hash(bytes.fromhex(text)) for text in vector["leaf_inputs"]]
    assert [leaf.hex() for leaf in leaves] == vector["leaf_hashes"]
    assert [merkle_root(leaves[:size]).hex() for size in range(len(leaves) + 1)] == vector["roots_by_size"]
    assert vector["inclusion"]
    for case in vector["inclusion"]:
        path, node = audit_path(case["leaf_index"], leaves[: case["tree_size"]]), bytes.fromhex(case["leaf_hash"])
        assert [sibling.hex() for sibling, _ in path] == case["proof"]
        for sibling, is_left in path:
            node = node_hash(sibling, node) if is_left else node_hash(node, sibling)
        assert node.hex() == case["root"]
