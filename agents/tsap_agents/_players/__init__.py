"""Names, paths and models turned into agents."""
