"""What written cells mean: numbers, dates, yes and no, or categories."""
