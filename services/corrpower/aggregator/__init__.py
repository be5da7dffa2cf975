"""Sums the stored tallies into one snapshot of a study's results."""
