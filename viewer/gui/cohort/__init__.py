"""The Cohort tab: groups of runs against their baselines, and the forks that go with success."""
