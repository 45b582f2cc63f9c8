"""Every reader's fixtures in one place, and a way to open them."""

import pkgutil
from importlib import import_module

from tests.formats import fixtures
from tests.formats.fixtures import CALLS as CALLS
from tests.formats.fixtures import PROMPT as PROMPT
from tests.formats.fixtures import REPLY as REPLY
from tests.formats.fixtures import SECRET as SECRET
from tests.formats.fixtures import START as START
from tests.formats.fixtures import anthropic_messages as anthropic_messages
from tests.formats.fixtures import as_lines as as_lines
from tests.formats.fixtures import at as at
from tests.formats.fixtures import openai_messages as openai_messages
from tests.formats.fixtures import response_items as response_items
from tests.formats.fixtures import write as write
from tests.formats.fixtures.atif import atif as atif
from tests.formats.fixtures.claude_code import claude_code as claude_code
from tests.formats.fixtures.codex import codex as codex
from tests.formats.fixtures.inspect_ai import inspect_log as inspect_log
from tests.formats.fixtures.langfuse import langfuse as langfuse
from tests.formats.fixtures.langsmith import langsmith as langsmith
from tests.formats.fixtures.messages import http_log as http_log
from tests.formats.fixtures.mini_swe_agent import mini_swe_agent as mini_swe_agent
from tests.formats.fixtures.openhands import openhands as openhands
from tests.formats.fixtures.openhands import openhands_sdk as openhands_sdk
from tests.formats.fixtures.otel import flat_spans as flat_spans
from tests.formats.fixtures.otel import jaeger as jaeger
from tests.formats.fixtures.otel import otlp as otlp
from tests.formats.fixtures.otel import sdk_dump as sdk_dump
from tests.formats.fixtures.otel import tempo as tempo
from tests.formats.fixtures.swe_agent import swe_agent as swe_agent
from tests.formats.fixtures.tau2 import tau2 as tau2
from tests.formats.fixtures.tau_bench import tau_bench as tau_bench
from tests.formats.fixtures.temporal import temporal as temporal
from viewer.case.evidence import Evidence
from viewer.store.events import read_events

_MODULES = [import_module(f"{fixtures.__name__}.{module.name}") for module in pkgutil.iter_modules(fixtures.__path__)]
LOGS = {name: fixture for module in _MODULES for name, fixture in getattr(module, "LOGS", {}).items()}
SEEDS = [seed for module in _MODULES for seed in getattr(module, "SEEDS", ())]
DAMAGED = {name for module in _MODULES for name in getattr(module, "DAMAGED", ())}


def opened(*paths, format=None):
    """The runs, each with its events, and the problems."""
    with Evidence(format) as evidence:
        runs = evidence.open(list(map(str, paths)))
        return [(run, read_events(run.transcript, range(len(run.transcript)))) for run in runs], evidence.problems


def only_run(*paths):
    (found,), problems = opened(*paths)
    return *found, problems


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def write_log(folder, name, calls=CALLS):
    return write(folder / name, LOGS[name].build(calls))
