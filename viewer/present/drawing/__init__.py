"""Draws a laid-out graph on any surface, so that the window, an SVG file and the report show the same."""
