"""Dialogs. Each asks first, and only then starts a job."""
