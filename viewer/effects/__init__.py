"""What calls did, read from the record alone. Nothing here runs, expands or opens what the evidence names."""
