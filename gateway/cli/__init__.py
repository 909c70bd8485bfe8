"""The `kinline` command."""

import os

# Before numpy is imported. Its threads spin between our small sums, and hold up alerts and audio.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
