"""The baselines. They read only the observation and the mask, so they cannot cheat."""
