"""Makes the weights in src/postilla/weights. docs/judge.md describes the method."""

import os

# Training ingests handbooks and stores memories. These would send them to a real installation.
for variable in ("POSTILLA_DATABASE_URL", "POSTILLA_QDRANT_URL", "QDRANT_URL"):
    os.environ.pop(variable, None)
