#!/usr/bin/env bash
# Installs the built wheel into a new environment, and uses it outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset POSTILLA_HOME POSTILLA_LLM POSTILLA_DATABASE_URL QDRANT_URL

"$checkout/.venv/bin/python" -m build --outdir "$scratch/dist" "$checkout" > "$scratch/log" 2>&1 \
  || { cat "$scratch/log"; exit 1; }
cd "$scratch"
"$checkout/.venv/bin/python" -m venv env
env/bin/python "$checkout/scripts/install_torch.py"
env/bin/python -m pip install -qq -c "$checkout/constraints.txt" dist/*.whl

cp -r "$checkout/data/sample/docs" docs
env/bin/postilla --help > /dev/null
env/bin/postilla ingest docs
env/bin/postilla ask "Can I expense a taxi?" | tee answer.txt
grep -q '60 euros.*\[doc-1\]' answer.txt
env/bin/python -c 'from importlib.resources import files
assert files("postilla").joinpath("interfaces/web/index.html").is_file()
assert any(file.name.endswith(".npz") for file in files("postilla").joinpath("weights").iterdir())'
echo "The wheel works."
