"""Readers that turn other tools' logs into native runs. The names here are the public API for writing one."""

from viewer.formats.draft import Draft, Reader
from viewer.formats.source import Node, Source

__all__ = ["Draft", "Node", "Reader", "Source"]
