"""Exact answers for small games: exploitability and equilibria."""
