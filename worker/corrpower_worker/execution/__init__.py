"""Counting a chunk, claiming and committing it, and Celery."""
