"""Results as documents: JSON for scripts, and PDF for people."""
