"""Model text, parsed and compiled to a log density. It is never passed to eval."""
