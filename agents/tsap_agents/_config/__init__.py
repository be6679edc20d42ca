"""The settings of a run, as objects, flags and files."""
