"""The slot-wise network: its inputs, its layers, and how it plays and is stored."""
