"""The middle column: data, models and results."""
