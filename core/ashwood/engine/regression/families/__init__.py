"""A binary, ordinal, count or survival response becomes a normal one for the solver, and its answer goes back."""
