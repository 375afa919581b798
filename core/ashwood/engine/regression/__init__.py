"""From a problem to a prepared design, a solver, and a result in the user's units."""
