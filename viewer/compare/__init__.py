"""What runs share and how they differ. Everything returned is plain data."""
