"""Where the user's own settings live."""

import os
from pathlib import Path

import platformdirs


def settings_folder() -> Path:
    return Path(os.environ.get("TRAJSCOPE_HOME") or platformdirs.user_config_dir("trajscope", appauthor=False))
