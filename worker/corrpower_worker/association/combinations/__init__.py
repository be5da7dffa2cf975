"""Several tests as one."""
