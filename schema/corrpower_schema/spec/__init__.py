"""Reading a study's spec, checking it, and cutting it into chunks."""
