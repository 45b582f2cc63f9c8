"""Readers that turn other tools' logs into native runs. The names here are the public API for writing one."""

from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.reader import Folder, FolderLog, Folders, Reader, Score
from viewer.formats.source import Source

__all__ = ["Draft", "Folder", "FolderLog", "Folders", "Node", "Reader", "Score", "Source"]
