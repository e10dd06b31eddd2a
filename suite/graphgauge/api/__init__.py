"""The public Python functions, a module for each job. The command line is a thin layer over them."""
