"""Random streams, batches of data sets, and what a test makes of a batch."""
