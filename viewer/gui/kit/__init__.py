"""What every pane is made of: widgets, the theme, drops and jobs."""
