"""Measuring agents: evaluations, comparisons, tournaments, calls and reviews."""

from tsap_env._migrations.moved import forwarder

__getattr__ = forwarder(__name__)  # Stored results name the module that this package replaced.
