"""Readers that turn other tools' logs into native runs. `registry` lists them."""
