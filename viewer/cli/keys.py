"""`keygen`, `sign` and `trust`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from viewer.cli.options import evidence_path, json_option, key_path

if TYPE_CHECKING:
    from viewer.seal.keys import PrivateKey
    from viewer.seal.writer import Sealed


def unlocked(path: Path) -> "PrivateKey":
    from viewer.seal.keys import is_readable_by_others, load_private_key

    def ask() -> str | None:
        return click.prompt(f"Passphrase for {path}", hide_input=True, err=True) if sys.stdin.isatty() else None

    key = load_private_key(path, ask)
    if is_readable_by_others(path):
        click.echo(f"warning: {path} can be read by other users; run `chmod 600` on it", err=True)
    return key


def sealed_json(sealed: "Sealed") -> dict[str, Any]:
    runs = [{"id": run_id, "fingerprint": fingerprint} for run_id, fingerprint in sealed.runs]
    return {"bundle": str(sealed.path), "fingerprint": sealed.fingerprint, "runs": runs}


def show_sealed(done: str, sealed: "Sealed") -> None:
    from viewer.cli.terminal import say
    from viewer.text import count

    say(f"{done} {count(len(sealed.runs), 'run')} in {sealed.path}")
    say("Fingerprint: ", (sealed.fingerprint, "bold"))


@click.command("keygen")
@click.argument("key", type=key_path)
@click.option("--type", "key_type", type=click.Choice(["ed25519", "p256"]), default="ed25519", show_default=True)
@click.option("--passphrase", "ask", is_flag=True, help="Ask for a passphrase. TRAJSCOPE_PASSPHRASE sets one too.")
def keygen(key: Path, key_type: str, ask: bool) -> None:
    """Make a signing key: KEY, readable by you only, and KEY.pub."""
    from viewer.cli.terminal import say
    from viewer.seal.keys import PASSPHRASE_VARIABLE, generate_key, key_fingerprint

    passphrase = os.environ.get(PASSPHRASE_VARIABLE)
    if ask and not passphrase:
        passphrase = click.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True)
    public = generate_key(key, key_type, passphrase)
    say(f"Wrote {key}{' (protected by a passphrase)' if passphrase else ''} and {key}.pub")
    say("Key fingerprint: ", (key_fingerprint(public), "bold"))


@click.command("sign")
@click.argument("bundle", type=evidence_path)
@click.option("--key", required=True, metavar="KEY", type=key_path, help="A private key, in PEM or OpenSSH form.")
def sign(bundle: str, key: Path) -> None:
    """Sign or countersign an intact bundle. Its fingerprint stays the same."""
    from viewer.load.sealing import sign_path

    show_sealed("Signed", sign_path(bundle, unlocked(key)))


@click.group("trust")
def trust() -> None:
    """Manage the keys whose signatures you trust."""


@trust.command("add")
@click.argument("key", metavar="KEY.pub", type=key_path)
@click.option("--name", help="What to call the signer. By default, the file's name.")
def add(key: Path, name: str | None) -> None:
    """Trust a public key. Get it from the signer, never from a bundle."""
    from viewer.cli.terminal import say
    from viewer.seal.keys import load_public_key
    from viewer.seal.trust import TrustStore

    added = TrustStore().add(name or key.stem, load_public_key(key))
    say(f"Trusting {added.name}  {added.fingerprint}")


@trust.command("list")
@json_option
@click.option("--pem", is_flag=True, help="Also print each key as PEM, which openssl can read.")
def list_keys(as_json: bool, pem: bool) -> None:
    """List the trusted keys."""
    from viewer.cli.terminal import say
    from viewer.files.jsonforms import dump_strict
    from viewer.seal.keys import key_type_name
    from viewer.seal.trust import TrustStore

    entries = TrustStore().entries()
    if as_json:
        keys = [{"name": entry.name, "fingerprint": entry.fingerprint, "public_key": entry.pem} for entry in entries]
        click.echo(dump_strict({"keys": keys, "problems": []}))
        return
    for entry in entries:
        say(f"{entry.fingerprint}  {key_type_name(entry.key):<7}  {entry.name}")
        if pem:
            click.echo(entry.pem)
    if not entries:
        say("No key is trusted. Add one with `trajscope trust add KEY.pub`.")


@trust.command("remove")
@click.argument("which", metavar="NAME|FINGERPRINT|KEY.pub")
def remove(which: str) -> None:
    """Stop trusting a key."""
    from viewer.cli.terminal import say
    from viewer.seal.keys import key_fingerprint, load_public_key
    from viewer.seal.trust import TrustStore

    store = TrustStore()
    if os.path.isfile(which) and all(entry.name != which for entry in store.entries()):
        which = key_fingerprint(load_public_key(Path(which)))
    removed = store.remove(which)
    say(f"No longer trusting {removed.name}  {removed.fingerprint}")
