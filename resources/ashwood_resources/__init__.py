"""Example data, icons and the template of a new plugin."""

from pathlib import Path

FOLDER = Path(__file__).parent
