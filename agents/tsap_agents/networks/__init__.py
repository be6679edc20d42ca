"""The Network interface, the built-in networks, checkpoints and export."""
