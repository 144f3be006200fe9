"""Whole jobs on tables, for Python and the commands alike. Nothing here prints."""
