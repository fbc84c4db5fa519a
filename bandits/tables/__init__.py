"""Users' files, from text to numbers."""
