"""The window. It shows what the core concludes, and concludes nothing itself."""
