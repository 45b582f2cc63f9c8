"""A cohort's exported tables, figures and methods."""
