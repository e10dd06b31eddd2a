"""Searching each variant's settings on validation data, with Optuna, before a study is run."""
