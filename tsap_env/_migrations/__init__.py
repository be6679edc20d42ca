"""Upgrades of what earlier releases stored. No other code in `tsap_env` knows an old form."""
