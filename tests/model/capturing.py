"""A CUDA graph's rules on a CPU: the same operations on the same memory, with no Python between them."""

from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# These read a number back from the device, or bring one from the host.
_FORBIDDEN = {"item", "_local_scalar_dense", "is_nonzero", "nonzero", "masked_select", "equal", "lift_fresh"}


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation.overloadpacket.__name__ in _FORBIDDEN:
            raise RuntimeError(f"{operation} is not permitted when stream is capturing")
        result = operation(*arguments, **(options or {}))
        self.calls.append((operation, arguments, options or {}, result))
        return result


def capture(compute):
    with _Recorder() as recorder:
        compute()

    def replay():
        for operation, arguments, options, results in recorder.calls:
            for kept, new in zip(tree_leaves(results), tree_leaves(operation(*arguments, **options)), strict=True):
                if isinstance(kept, torch.Tensor) and kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)

    return replay


def capturing(capture=capture):
    return mock.patch("steering.model.static.graphs.capture_for", return_value=capture)
