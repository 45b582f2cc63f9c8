"""The commands of the light install, which holds `record` and the layers below it. An import contract keeps them so."""

import click

from viewer.cli import completion, formats, keys, record, replay, rules, schema, seal, verify

COMMANDS: tuple[click.Command, ...] = (
    *(module.command for module in (completion, formats, record, replay, rules, schema, seal, verify)),
    keys.keygen,
    keys.sign,
    keys.trust,
)
