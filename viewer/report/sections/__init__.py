"""The report's data, put into words and tables."""
