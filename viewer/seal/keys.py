"""Signing keys: Ed25519 and P-256, read from PEM or OpenSSH files and written as PEM."""

import base64
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from viewer.errors import TrajscopeError, cause_of
from viewer.files.atomic import write_atomically
from viewer.files.storage import open_regular
from viewer.seal.protection import refuse_writing_into_evidence

PrivateKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey
PublicKey = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey
PASSPHRASE_VARIABLE = "TRAJSCOPE_PASSPHRASE"
_UNSUPPORTED = "only Ed25519 and P-256 keys are supported"
_MOST_KEY_BYTES = 64 * 1024


def generate_key(path: Path, key_type: str, passphrase: str | None) -> PublicKey:
    """Writes `path`, readable by its owner only, and `path.pub`."""
    refuse_writing_into_evidence(path)
    public_path = Path(f"{path}.pub")
    for existing in (path, public_path):
        if os.path.lexists(existing):
            raise TrajscopeError("already exists, and a key is never replaced; choose another name", str(existing))
    key = ed25519.Ed25519PrivateKey.generate() if key_type == "ed25519" else ec.generate_private_key(ec.SECP256R1())
    protection = (
        serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()
    )
    write_atomically(
        path, key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, protection), 0o600
    )
    write_atomically(public_path, public_pem(key.public_key()))
    return key.public_key()


def _read_key_file(path: Path) -> bytes:
    try:
        with open_regular(str(path)) as file:
            return file.read(_MOST_KEY_BYTES)
    except OSError as error:
        raise TrajscopeError(cause_of(error), str(path)) from None


def load_private_key(path: Path, ask_passphrase: Callable[[], str | None] = lambda: None) -> PrivateKey:
    """A protected key's passphrase comes from the environment, or else from `ask_passphrase`."""
    data = _read_key_file(path)
    load = serialization.load_ssh_private_key if b"OPENSSH PRIVATE KEY" in data else serialization.load_pem_private_key
    cause = "not a private key in PEM or OpenSSH form"
    try:
        try:
            key = load(data, None)
        except TypeError:
            passphrase = os.environ.get(PASSPHRASE_VARIABLE) or ask_passphrase()
            if not passphrase:
                raise TrajscopeError(f"the key needs its passphrase; set {PASSPHRASE_VARIABLE}", str(path)) from None
            cause = "the passphrase is wrong"
            key = load(data, passphrase.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise TrajscopeError(cause, str(path)) from None
    if not isinstance(key, PrivateKey) or not _is_supported(key.public_key()):
        raise TrajscopeError(_UNSUPPORTED, str(path))
    return key


def is_readable_by_others(path: Path) -> bool:
    return os.name == "posix" and bool(path.stat().st_mode & 0o077)


def load_public_key(path: Path) -> PublicKey:
    try:
        return parse_public_key(_read_key_file(path))
    except TrajscopeError as error:
        raise TrajscopeError(error.message, str(path)) from None


def parse_public_key(data: bytes) -> PublicKey:
    if b"PRIVATE KEY" in data:
        raise TrajscopeError("this is a private key; give the public one (the .pub file)")
    try:
        key = (
            serialization.load_pem_public_key(data)
            if b"-----BEGIN" in data
            else serialization.load_ssh_public_key(data.strip())
        )
    except (ValueError, UnsupportedAlgorithm):
        raise TrajscopeError("not a public key in PEM or OpenSSH form") from None
    if not isinstance(key, PublicKey) or not _is_supported(key):
        raise TrajscopeError(_UNSUPPORTED)
    return key


def _is_supported(key: PublicKey) -> bool:
    return isinstance(key, ed25519.Ed25519PublicKey) or isinstance(key.curve, ec.SECP256R1)


def public_pem(key: PublicKey) -> bytes:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def key_type_name(key: PublicKey) -> str:
    return "Ed25519" if isinstance(key, ed25519.Ed25519PublicKey) else "P-256"


def key_id(key: PublicKey) -> str:
    """The id that securesystemslib computes, because it skips signatures under any other."""
    if isinstance(key, ed25519.Ed25519PublicKey):
        key_type, scheme, public = "ed25519", "ed25519", key.public_bytes_raw().hex()
    else:
        key_type, scheme, public = "ecdsa", "ecdsa-sha2-nistp256", public_pem(key).decode()
    return sha256(
        f'{{"keytype":"{key_type}","keyval":{{"public":"{public}"}},"scheme":"{scheme}"}}'.encode()
    ).hexdigest()


def key_fingerprint(key: PublicKey) -> str:
    """As `ssh-keygen -l` shows it."""
    blob = base64.b64decode(
        key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).split()[1]
    )
    return "SHA256:" + base64.b64encode(sha256(blob).digest()).decode().rstrip("=")


def sign_bytes(key: PrivateKey, data: bytes) -> bytes:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return key.sign(data)
    return key.sign(data, ec.ECDSA(hashes.SHA256()))


def verifies(key: PublicKey, signature: bytes, data: bytes) -> bool:
    """ECDSA signatures may be DER, or r and s side by side as in the DSSE specification."""
    candidates = [signature]
    if isinstance(key, ec.EllipticCurvePublicKey) and len(signature) == 64:
        candidates.append(encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:])))
    for candidate in candidates:
        try:
            if isinstance(key, ed25519.Ed25519PublicKey):
                key.verify(candidate, data)
            else:
                key.verify(candidate, data, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            continue
        return True
    return False
