"""What is written down: the study spec, its cells and chunks, and the database."""
