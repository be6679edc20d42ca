"""Names that `_sweeps` still imports."""

from typing import Any

from tsap_agents._config.settings import default_settings
from tsap_agents._migrations.settings import ADDED_SINCE_1, todays_agent, upgrade_settings

ADDED_SETTINGS = ADDED_SINCE_1
RELEASE_1_SETTINGS = upgrade_settings({}, 1)
frozen_name = todays_agent


def defaults_of(version: int) -> dict[str, Any]:
    return default_settings() | upgrade_settings({}, version)
