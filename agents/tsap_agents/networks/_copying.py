"""Deep copies of modules that share nothing trainable with the original.

`copy.deepcopy` alone refuses a tensor that has a graph, and it shares functions, even one that uses `self`.
"""

import copy
import gc
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_UNCOMPILED = "_torchdynamo_orig_callable"  # Where `torch.compile` keeps the function that it was given.


class _Detaching(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **kwargs or {})


def detached_copy(original: Any, state: Any, memo: dict[int, Any]) -> Any:
    """The body of a `__deepcopy__`. In the copy, tensors have no graph and functions use the copy's layers.

    No part of it is under `torch.compile`, which would compile each copy anew, and cannot be exported.
    """
    twin = memo[id(original)] = object.__new__(type(original))
    held = [item for item in _reachable([state], _held_by) if id(item) not in memo]
    parts = {id(original), *(id(item) for item in held if isinstance(item, nn.Module | Tensor))}

    def must_be_copied(value: Any) -> bool:  # Not so a list, say, in which a hook collects its results.
        captured = _reachable([value], _captured_by)
        return hasattr(value, _UNCOMPILED) or any(id(item) in parts for item in captured)

    def for_twin(value: Any) -> Any:
        if not must_be_copied(value):
            return value
        if type(value) is tuple:
            return tuple(map(for_twin, value))
        return memo[id(value)] if id(value) in memo else copy.deepcopy(value, memo)

    captured = _reachable(held, _captured_by)
    functions = [item for item in captured if isinstance(item, FunctionType) and must_be_copied(item)]
    compiled = [item for item in held if isinstance(item, nn.Module) and "dynamo_ctx" in vars(item)]
    # Their copies are filled in last, because the layers that they use may also hold them.
    memo.update({id(function): partial(function) for function in functions})
    memo.update({id(module): object.__new__(type(module)) for module in compiled})
    with _Detaching(), torch.no_grad():  # Otherwise a TorchScript layer's copy has a graph.
        twin.__setstate__(copy.deepcopy(state, memo))
        for function in functions:
            memo[id(function)].__setstate__((_recaptured(function, for_twin), (), {}, None))
        for module in compiled:
            attributes = module.__getstate__() | {"dynamo_ctx": _without_compiling}
            memo[id(module)].__setstate__(copy.deepcopy(attributes, memo))
    _replace_functions({id(function): memo[id(function)] for function in functions}, memo)
    return twin


def _replace_functions(stand_ins: dict[int, Any], memo: dict[int, Any]) -> None:
    """Put the stand-ins into the copied objects. From Python 3.14, `deepcopy` ignores a function's memo."""
    copies = [made for key, made in memo.items() if key != id(memo)] if stand_ins else []
    for made in copies:
        holder = made if isinstance(made, dict | list) else getattr(made, "__dict__", {})
        for place, value in list(enumerate(holder) if isinstance(holder, list) else holder.items()):
            if id(value) in stand_ins:
                holder[place] = stand_ins[id(value)]


def _reachable(roots: list[Any], children_of: Callable[[Any], list[Any]]) -> list[Any]:
    found, pending = {}, list(roots)
    while pending:
        item = pending.pop()
        if id(item) not in found:
            found[id(item)] = item
            pending += children_of(item)
    return list(found.values())


def _held_by(item: Any) -> list[Any]:
    return [] if isinstance(item, type | ModuleType | FunctionType | Tensor) else gc.get_referents(item)


def _captured_by(item: Any) -> list[Any]:
    if not isinstance(item, FunctionType):
        is_container = isinstance(item, CellType | MethodType | partial | tuple | list | dict)
        return gc.get_referents(item) if is_container else []
    if hasattr(item, _UNCOMPILED):
        return [getattr(item, _UNCOMPILED)]
    return [item.__closure__, item.__defaults__, item.__kwdefaults__]


def _recaptured(function: FunctionType, replace: Callable[[Any], Any]) -> Callable[..., Any]:
    """The same function, with each value that it has captured replaced."""
    if hasattr(function, _UNCOMPILED):
        return replace(getattr(function, _UNCOMPILED))
    cells = tuple(CellType(*map(replace, gc.get_referents(cell))) for cell in function.__closure__ or ())
    twin = FunctionType(function.__code__, function.__globals__, None, replace(function.__defaults__), cells)
    twin.__kwdefaults__ = replace(function.__kwdefaults__)
    return twin


def _without_compiling(function: Callable[..., Any]) -> Callable[..., Any]:
    return function
