"""Builds the light wheel from the project's own tree. What it holds is what the import contract says that it needs.

Its files lie in a folder of their own, which a .pth file puts behind site-packages. So where trajscope is installed
too, that is the one imported, and neither install overwrites or removes the other's modules.
"""

import re
import tomllib
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = "trajscope_light"
FULL = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
CONTRACT = next(one for one in FULL["tool"]["importlinter"]["contracts"] if one.get("id") == "light")
# The verifier runs their generators where they are installed, and otherwise says that it could not.
OPTIONAL = ("numpy", "randomgen")


def is_needed(requirement: str) -> bool:
    left_out = (name.lower().replace("_", "-") for name in (*CONTRACT["forbidden_modules"], *OPTIONAL))
    return not re.match(rf"({'|'.join(map(re.escape, left_out))})\b", requirement)


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict) -> None:
        metadata.update({key: FULL["project"][key] for key in ("version", "requires-python", "scripts")})
        metadata["dependencies"] = list(filter(is_needed, FULL["project"]["dependencies"]))


class Files(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        files = {HERE / f"{FOLDER}.pth": f"{FOLDER}.pth"}
        for part in (ROOT / "viewer").iterdir():
            is_module = part.suffix == ".py" or (part / "__init__.py").is_file()
            if is_module and f"viewer.{part.stem}" not in CONTRACT["forbidden_modules"]:
                files[part] = f"{FOLDER}/viewer/{part.name}"
        for name in self.config["resources"]:
            files[ROOT / "resources" / name] = f"{FOLDER}/viewer/_resources/{name}"
        build_data["force_include"].update({str(source): place for source, place in files.items()})
