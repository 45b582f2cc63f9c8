"""Bundles: writing them, checking their integrity, and their signatures."""
