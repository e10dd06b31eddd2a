"""Studies: expanding one into a grid, and running what is missing from it."""
