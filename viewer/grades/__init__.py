"""Outcomes from outside the record: reading files of grades, and joining their rows to runs.

A grade changes only a run's summary. Manifests, content hashes and seals never see it.
"""
