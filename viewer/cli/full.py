"""The commands that need more than the light install holds."""

import click

from viewer.cli import activity, cohort, demo, diff, handover, recheck, report, runs, tree, window
from viewer.cli.outcomes import outcomes_option

for _module in (activity, cohort, diff, handover, recheck, report, runs, tree, window):
    outcomes_option(_module.command)

COMMANDS: tuple[click.Command, ...] = (
    *(module.command for module in (activity, cohort, demo, diff, handover, recheck, report, runs, tree)),
    window.self_test,
)
