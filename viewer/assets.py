"""Finds the data files, in an installed wheel or in a checkout."""

from pathlib import Path


def asset(*parts: str) -> Path:
    package = Path(__file__).parent
    installed = package / "_resources"
    return (installed if installed.is_dir() else package.parent / "resources").joinpath(*parts)
