"""Sets a report's document as PDF or Markdown."""
