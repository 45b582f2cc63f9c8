"""Options that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

paths_argument = click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for scripts.")
key_path = click.Path(path_type=Path, readable=False)


def matching_options(command: Command) -> Command:
    """Gives the command a `matching`."""

    @click.option(
        "--match",
        "rule",
        type=click.Choice(["tool", "action", "result", "messages"]),
        default="action",
        show_default=True,
        help="What two steps must agree on to be the same.",
    )
    @click.option("--mask", multiple=True, metavar="REGEX", help="Ignore matching text when comparing.")
    @click.option("--mask-argument", multiple=True, metavar="PATH", help="Ignore an argument, such as items[*].id.")
    @click.option("--mask-result", multiple=True, metavar="PATH", help="Ignore a field of results that are JSON.")
    @click.option("--mask-preset", multiple=True, metavar="NAME", help="Ignore uuids, times or temp-paths.")
    @wraps(command)
    def with_matching(
        rule: str, mask: tuple[str], mask_argument: tuple[str], mask_preset: tuple[str], **rest: Any
    ) -> Any:
        from viewer.graph.masks import Mask, MaskKind
        from viewer.graph.match import Matching, MatchRule

        given = {MaskKind.REGEX: mask, MaskKind.ARGUMENT: mask_argument, MaskKind.PRESET: mask_preset}
        given[MaskKind.RESULT] = rest.pop("mask_result")
        masks = tuple(Mask(kind, text) for kind, texts in given.items() for text in texts)
        return command(matching=Matching(MatchRule(rule), masks), **rest)

    return with_matching


def _fingerprints(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    fingerprints = tuple(text.strip().lower().removeprefix("sha256:") for text in given)
    if not all(re.fullmatch("[0-9a-f]{64}", text) for text in fingerprints):
        raise click.BadParameter("a fingerprint is 64 hexadecimal digits, as `trajscope seal` prints it")
    return fingerprints


def verifying_options(command: Command) -> Command:
    """Gives the command a `request` and the `trusted` keys."""

    @click.option(
        "--mode",
        type=click.Choice(["seeded", "exact", "live"]),
        default="seeded",
        show_default=True,
        help="The replay mode that decides the verdict.",
    )
    @click.option("--against", metavar="here|RUN", help="Where the replay would happen. By default, as recorded.")
    @click.option("--algorithm", metavar="NAME", help="Put this generator algorithm in place of the target's own.")
    @click.option(
        "--profile",
        type=click.Choice(["full", "light"]),
        default="full",
        show_default=True,
        help="How complete the record must be.",
    )
    @click.option(
        "--trust",
        multiple=True,
        metavar="KEY.pub",
        type=key_path,
        help="Trust this key too, and require a trusted signature.",
    )
    @click.option("--require-signature", is_flag=True, help="Reject runs that no trusted key signed.")
    @click.option(
        "--expect",
        multiple=True,
        metavar="FINGERPRINT",
        callback=_fingerprints,
        help="Reject runs unless they or their bundle have this fingerprint.",
    )
    @wraps(command)
    def with_request(
        mode: str,
        against: str | None,
        algorithm: str | None,
        profile: str,
        trust: tuple[Path, ...],
        require_signature: bool,
        expect: tuple[str, ...],
        **rest: Any,
    ) -> Any:
        from viewer.case.verifying import resolve_target
        from viewer.seal.keys import load_public_key
        from viewer.seal.trust import TrustedKey, TrustStore
        from viewer.verify.finding import Mode, Profile
        from viewer.verify.rule import Request

        trusted = [*TrustStore().entries(), *(TrustedKey.of(path.name, load_public_key(path)) for path in trust)]
        target = resolve_target(against, algorithm)
        request = Request(Mode(mode), target, Profile(profile), require_signature or bool(trust), expect)
        return command(request=request, trusted=trusted, **rest)

    return with_request
