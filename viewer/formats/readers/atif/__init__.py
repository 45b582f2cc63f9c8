"""ATIF trajectories, and the Harbor trials that hold them."""
