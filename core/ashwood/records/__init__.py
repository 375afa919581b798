"""Plain data: requests, results, runs and sessions."""
