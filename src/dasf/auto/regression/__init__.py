"""The default method for a continuous outcome. `method` runs the steps in order."""
