"""The event index, the spool behind it, and reading events back."""
