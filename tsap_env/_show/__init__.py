"""Games for people to read: in words, as text and as pictures."""
