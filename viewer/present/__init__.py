"""Wording without a toolkit. The window, the terminal and the report all take their sentences from here."""
