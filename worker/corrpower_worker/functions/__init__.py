"""A user's plain Python functions as tests and models, for a run on this machine."""
