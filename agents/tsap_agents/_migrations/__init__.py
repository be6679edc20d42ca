"""Upgrades of what earlier releases stored. No other code in `tsap_agents` knows an old form."""
