"""What one seat knows: as named codes, as a vector, as a View and as a history."""
