"""One position, as text or a picture."""
