"""The model that every method ends in, and what the methods share. Nothing here trains one."""
