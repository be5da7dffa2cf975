"""Tests whose statistic has a sign."""
