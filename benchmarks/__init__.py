"""Speed against plain PyTorch Geometric. Run `python -m benchmarks --help`."""
