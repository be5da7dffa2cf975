"""What users bring: specs, data files and pilot margins."""
