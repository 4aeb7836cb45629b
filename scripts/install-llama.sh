#!/usr/bin/env bash
# Installs llama.cpp and the original weights of one tiny model for the tests, and prints their folder. Needs micromamba.
# Usage: export OUTLAST_TEST_LLAMA=$(scripts/install-llama.sh [FOLDER])
set -euo pipefail
folder=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/outlast-llama}
[ -x "$folder/bin/llama-server" ] || micromamba create --quiet --yes --prefix "$folder" --channel conda-forge 'llama.cpp=9222=cpu*' >&2
curl --fail --silent --show-error --location --retry 3 --create-dirs --output-dir "$folder/model" --remote-name-all \
  "${HF_ENDPOINT:-https://huggingface.co}"/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/{config.json,tokenizer.json,tokenizer_config.json,model.safetensors}
echo "$folder"
