"""The process that feeds the queue."""
