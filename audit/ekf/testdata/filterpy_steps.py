"""Prints how many steps a second filterpy's EKF makes, at its best of five tries. Arguments: STATES READINGS.

The Jacobians are constant and made beforehand, so filterpy is timed on its matrix work alone.
"""

import os
import sys
import time

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter


def rate(states: int, readings: int) -> float:
    random = np.random.default_rng(1)
    ekf = ExtendedKalmanFilter(dim_x=states, dim_z=readings)
    ekf.F = 0.9 * np.eye(states) + 0.001
    slopes = random.normal(size=(readings, states))
    series = random.normal(size=(3000, readings, 1))
    began = time.process_time()
    for z in series:
        ekf.predict()
        ekf.update(z, lambda _: slopes, lambda x: slopes @ x)
    return len(series) / (time.process_time() - began)


if __name__ == "__main__":
    print(max(rate(int(sys.argv[1]), int(sys.argv[2])) for _ in range(5)))
