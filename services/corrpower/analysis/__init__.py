"""The conclusions that are drawn from the counts."""
