"""What is shown of a regression."""
