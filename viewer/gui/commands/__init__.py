"""The command table, what its commands do, and the menus that are built from it."""
