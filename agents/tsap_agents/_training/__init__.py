"""PPO, and the run folder around it."""
