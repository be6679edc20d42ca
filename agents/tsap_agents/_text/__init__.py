"""Agents that read and write text, the quiz, and advice from a transcript."""
