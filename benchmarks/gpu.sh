#!/usr/bin/env bash
# The parity tests, the benchmark against PyG and a scaling study, on one GPU. `./run_all.sh gpu` calls it.
set -euo pipefail
cd "$(dirname "$0")/.."
python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else f"torch {torch.__version__} sees no GPU.")'
python -m pytest --quiet --numprocesses auto --maxprocesses 12 tests/gpu
python -m benchmarks --device cuda --seconds 3
python -m graphgauge scale scale-attention --device cuda --name scale-attention-gpu \
  --sizes 1024,4096,16384,65536,262144 --modes training --memory-limit 40G \
  --set gpu.kernels=true --set gpu.replay=true
