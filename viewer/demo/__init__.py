"""The demo: a small incident, made afresh by running a toy agent under the recorder."""

from viewer.demo.incident import STORY, write_demo

__all__ = ["STORY", "write_demo"]
