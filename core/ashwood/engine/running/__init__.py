"""A request becomes a job, and a job a run."""
