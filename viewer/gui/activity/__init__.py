"""The Activity tab: what the selected runs did."""
