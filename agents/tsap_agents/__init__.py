"""Networks, training and evaluation for `tsap_env`.

The public names are listed in `__init__.pyi`. Each is imported at its first use, because torch loads slowly.
"""

import sys
from typing import Any

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _MovedModules:
    """Finds the moved modules that stored files name. Their table is imported late, as it loads NumPy."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(f"{__name__}._"):
            return None
        from tsap_env._migrations.moved import OldModules

        return OldModules().find_spec(name)


sys.meta_path.append(_MovedModules)
