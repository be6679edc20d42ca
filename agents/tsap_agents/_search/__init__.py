"""Beliefs about the hidden cards, and search over them."""
