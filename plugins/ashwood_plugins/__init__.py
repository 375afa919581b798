"""The built-in plugins. They register as any other does, and import their mathematics only when they run."""
