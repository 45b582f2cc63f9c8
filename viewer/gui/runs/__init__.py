"""The Runs tab: every run in one table."""
