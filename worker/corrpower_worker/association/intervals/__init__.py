"""Confidence intervals for a signed coefficient, and the tests that they give."""
