"""The window. It shows what the core concludes, and concludes nothing itself."""

import builtins

import PySide6.QtCore  # noqa: F401

# PySide reads the source of every module imported after it, for its `__feature__` switch, which nothing here uses.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
