"""The scenario models, one to a file."""
