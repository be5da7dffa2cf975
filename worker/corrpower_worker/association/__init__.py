"""The tests of association, one to a file."""
