"""The `tsap` command."""
