"""Compiled helpers that kernels in other files call.

numba notices an edit to a kernel's own file only, so every helper that crosses files lives here,
and the cache folder is named after this package's sources.
"""
