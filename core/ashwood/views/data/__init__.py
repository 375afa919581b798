"""A table itself, before anything is fitted."""
