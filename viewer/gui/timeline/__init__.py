"""The Timeline tab: runs along a step or time axis, with what each step used."""
