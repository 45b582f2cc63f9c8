"""The Transcript tab: one run, event by event."""
