"""The one training loop, with its objectives, optimiser, checkpoints and measurements."""
