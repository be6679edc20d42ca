"""Tools for asking when an agent calls, and what that is worth."""
