"""What the File menu does: opening, saving, recovering and exporting."""
