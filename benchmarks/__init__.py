"""Run from the top folder, as in `uv run --group benchmark python -m benchmarks.wide`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
