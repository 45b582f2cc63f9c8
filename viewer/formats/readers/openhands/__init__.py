"""OpenHands conversations."""
