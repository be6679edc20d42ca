"""A Griffe extension that adjusts what mkdocstrings reads from the source."""

import importlib
from typing import Any

import griffe


class ReadableApi(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Griffe shows a section as code only if its heading is in the plural."""
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        """Show a default's value in place of the name of a private constant."""
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName) and parameter.default.name.isupper():
                module = importlib.import_module(func.module.path)
                parameter.default = repr(getattr(module, parameter.default.name))
