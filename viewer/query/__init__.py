"""The filter language, and searching the text of runs."""
