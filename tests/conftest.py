import os

# Tests run side by side, and the peers' spinning OpenMP threads would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
