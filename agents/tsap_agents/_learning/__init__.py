"""The learner. It writes no files, and knows nothing of Stable-Baselines3. Begin with `learner.py`."""
