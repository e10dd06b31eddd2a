#!/usr/bin/env bash
# ./run_all.sh        install into .venv and run the quick study
# ./run_all.sh test   install into .venv, then lint, type-check and test
# ./run_all.sh full   install into .venv, run the reduced studies of the papers' claims, and judge the claims
# ./run_all.sh gpu    install into .venv, then test, benchmark and run a scaling study on the GPU
set -euo pipefail
cd "$(dirname "$0")"

install() {
  local stamp
  stamp="$1 $(cat pyproject.toml constraints.txt | cksum) $PWD"
  if [[ "$(cat .venv/installed 2>/dev/null)" != "$stamp" ]]; then
    echo "Installing into .venv. The first time takes a few minutes." >&2
    [[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
    .venv/bin/pip install --quiet --constraint constraints.txt --editable "$1"
    echo "$stamp" > .venv/installed
  fi
}

case "${1:-quick}" in
  quick)
    install .
    .venv/bin/graphgauge run quick
    ;;
  test)
    install ".[dev]"
    .venv/bin/ruff check .
    .venv/bin/ruff format --check .
    .venv/bin/mypy
    .venv/bin/pytest --numprocesses auto --maxprocesses 4 "${@:2}"
    ;;
  full)
    install .
    .venv/bin/graphgauge claims --run "${@:2}"
    ;;
  gpu)
    install ".[dev]"
    PATH="$PWD/.venv/bin:$PATH" benchmarks/gpu.sh
    ;;
  *)
    echo "Usage: ./run_all.sh [test|full|gpu]" >&2
    exit 2
    ;;
esac
