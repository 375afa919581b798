"""What is shown of an evidence."""
