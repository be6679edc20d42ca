"""The standard interfaces: thin shells that hold no rule."""
