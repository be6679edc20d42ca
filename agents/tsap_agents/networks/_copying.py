"""Deep copies of modules that hold a result of their last pass, which torch alone refuses."""

import copy
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode


class _Detaching(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **kwargs or {})


def detached_copy(original: Any, state: Any, memo: dict[int, Any]) -> Any:
    """The body of a `__deepcopy__`. Tensors in `state` lose their graph, however deep they lie."""
    twin = memo[id(original)] = object.__new__(type(original))
    with _Detaching():
        twin.__setstate__(copy.deepcopy(state, memo))
    return twin
