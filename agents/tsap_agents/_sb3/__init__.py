"""The learner as a Stable-Baselines3 model."""
