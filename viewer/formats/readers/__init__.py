"""One module or package a format. None imports another."""
