"""Match rules, the trees that runs merge into, and their layout."""
