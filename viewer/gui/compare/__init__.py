"""The Compare tab: two runs side by side, their drift and their checks."""
