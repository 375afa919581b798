"""From a problem to draws, an estimate, and a verdict."""
