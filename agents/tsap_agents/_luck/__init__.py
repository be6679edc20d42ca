"""Control variates: what chance gave, and what it was expected to give."""
