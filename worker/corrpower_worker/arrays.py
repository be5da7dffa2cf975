"""Names for the arrays that kernels take. Unless said otherwise, each row is one replicate."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Reals = NDArray[np.float32 | np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Keys = NDArray[np.uint64]
Positions = NDArray[np.uint32]
"""Places in a sorted sample. Unsigned, which spares numba's check for negative indices."""

EPSILON = float(np.finfo(np.float64).eps)
