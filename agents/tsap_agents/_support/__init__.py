"""Executors, folders, CSV and figures. Nothing here knows about agents."""
