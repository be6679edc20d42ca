"""For `_cli/options.py`, until it leaves the filling of a run's config to `read_config_file`."""

with_later_settings = dict
