"""Facts about this machine, and the generators it can run."""
