"""The solvers of Matthew Stephens' notebook, which fail in instructive ways."""
