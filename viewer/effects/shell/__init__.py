"""Command lines: parsed, followed from part to part, and held against their result."""
