"""The memory benchmark: its protocol, scores and reports, and a probe of what an agent remembers."""
