"""Item models: thin adapters over plain data."""
