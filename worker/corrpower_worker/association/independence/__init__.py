"""Tests that see a relationship of any shape."""
