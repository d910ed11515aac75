"""The measurements in the docs. Run each from the checkout: `python -m benchmarks.NAME`."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "data"

# The benchmarks ingest, teach and ask. These would send all that to a real installation.
for variable in ("POSTILLA_DATABASE_URL", "POSTILLA_QDRANT_URL", "QDRANT_URL"):
    os.environ.pop(variable, None)
