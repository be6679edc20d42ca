"""Whole games: records, transcripts and animations."""
