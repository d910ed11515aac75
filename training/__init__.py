"""Makes the weights in src/postilla/weights. docs/judge.md describes the method."""
