"""The settings that a compute process starts with."""

from regiontag_core.settings import RUNS_TASKS

#: Libraries read these as they load, so they are set before the process starts.
COMPUTE_ENVIRONMENT = {
    RUNS_TASKS: "1",
    # One thread a process: the pool's size alone decides how many cores are used.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # glibc keeps freed image buffers instead of faulting their pages in again for each picture.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


def usable_cores() -> int:
    """Within the process's affinity and its container's CPU quota."""
    import joblib

    return joblib.cpu_count()
