"""The scenario models, their margins and measurement, and what is true of their populations."""
