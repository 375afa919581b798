"""The mathematics. No Qt, files, threads or plugins."""
