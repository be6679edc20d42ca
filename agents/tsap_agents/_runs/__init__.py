"""Run folders: training into one, and going on from one."""
