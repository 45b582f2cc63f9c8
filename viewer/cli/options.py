"""Options that several commands share."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from viewer.errors import TrajscopeError

if TYPE_CHECKING:
    from viewer.case.casefile import CaseView

Command = Callable[..., Any]

# In a context's `meta`, while a command owes its caller a JSON object.
JSON_OWED = "trajscope.json"
_BLANK = "it is empty; is a variable not set?"


class _Filled(click.types.StringParamType):
    """An unset shell variable must not turn into the working folder, or switch a check off."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if str(value).strip() else self.fail(_BLANK, param, ctx)


def from_home(path: str) -> str:
    """Windows shells leave `~` to the program."""
    return os.path.expanduser(path) if re.match(r"~[/\\]", path) and not os.path.lexists("~") else path


class FilledPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(from_home(os.fspath(value)), param, ctx) if value else self.fail(_BLANK, param, ctx)


def _owe_json(context: click.Context, _option: click.Parameter, wanted: bool) -> bool:
    context.meta[JSON_OWED] = wanted
    return wanted


json_option = click.option("--json", "as_json", is_flag=True, callback=_owe_json, help="Print JSON for scripts.")
filled_text = _Filled()
evidence_path = FilledPath(readable=False)
key_path = FilledPath(path_type=Path, readable=False)
output_path = FilledPath(path_type=Path)


def saved_view(arguments: dict[str, Any]) -> "CaseView":
    """The settings of the first case among a command's inputs, which stand in for options that are not given."""
    from viewer.case.casefile import CaseView, is_case, read_case
    from viewer.load.reference import Reference

    inputs = [*arguments.get("paths", ()), *arguments.get("references", ()), *filter(None, [arguments.get("first")])]
    for path in filter(is_case, (Reference.parse(text).path for text in inputs)):
        # A case that cannot be read is reported when the evidence is opened.
        with suppress(TrajscopeError):
            return read_case(path).view
    return CaseView()


def _given_or(name: str, given: str, saved: str) -> str:
    is_default = click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.DEFAULT
    return saved if is_default else given


def _remember_format(context: click.Context, _option: click.Parameter, name: str | None) -> None:
    # It may be given before the command as well as after it.
    if name is not None:
        context.meta["trajscope.format"] = name


def chosen_format() -> str | None:
    context = click.get_current_context(silent=True)
    return context.meta.get("trajscope.format") if context else None


format_option = click.option(
    "--format",
    metavar="NAME",
    type=filled_text,
    expose_value=False,
    callback=_remember_format,
    help="Read logs in this format, whatever they look like. `trajscope formats` lists the names.",
)


def paths_argument(command: Command) -> Command:
    paths = click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=evidence_path)
    return paths(format_option(command))


def matching_options(command: Command) -> Command:
    """Gives the command a `matching`."""

    @click.option(
        "--match",
        "rule",
        type=click.Choice(["tool", "action", "result", "messages", "effect", "change"]),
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
        from viewer.model.matching import Mask, MaskKind, Matching, MatchRule

        given = {MaskKind.REGEX: mask, MaskKind.ARGUMENT: mask_argument, MaskKind.PRESET: mask_preset}
        given[MaskKind.RESULT] = rest.pop("mask_result")
        masks = tuple(Mask(kind, text) for kind, texts in given.items() for text in texts)
        saved = saved_view(rest)
        rule = _given_or("rule", rule, saved.match)
        return command(matching=Matching(MatchRule(rule), masks or saved.matching.masks), **rest)

    return with_matching


def _fingerprints(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    fingerprints = tuple(text.strip().lower().removeprefix("sha256:") for text in given)
    if any(re.fullmatch("[0-9a-f]{1,63}", text) for text in fingerprints):
        raise click.BadParameter("too short: a fingerprint is 64 hexadecimal digits, and only all of it can match")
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
    @click.option(
        "--against",
        metavar="here|RUN",
        type=filled_text,
        help="Where the replay would happen. By default, as recorded.",
    )
    @click.option(
        "--algorithm",
        metavar="NAME",
        type=filled_text,
        help="Put this generator algorithm in place of the target's own.",
    )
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
        from viewer.verify.request import Request

        trusted = [*TrustStore().entries(), *(TrustedKey.of(path.name, load_public_key(path)) for path in trust)]
        saved = saved_view(rest)
        mode, profile = _given_or("mode", mode, saved.mode), _given_or("profile", profile, saved.profile)
        target = resolve_target(against) if against else saved.replay_target()
        target = target.with_algorithm(algorithm) if algorithm else target
        is_required = require_signature or bool(trust) or saved.require_signature
        request = Request(Mode(mode), target, Profile(profile), is_required, expect or tuple(saved.expected))
        return command(request=request, trusted=trusted, **rest)

    return with_request
