"""Statistics over records: which runs belong together, and how much a variant differs from its base."""
