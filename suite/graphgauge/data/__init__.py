"""Packed graphs: reading them, caching them and batching them."""
