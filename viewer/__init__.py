"""trajscope: a forensic viewer for AI-agent runs.

The stable interfaces are listed in the manual's architecture page. Every other name is internal.
"""

__version__ = "1.1.0"
__all__ = ["__version__"]
