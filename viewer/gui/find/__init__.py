"""The find bar, the search behind it, and the list of hits."""
