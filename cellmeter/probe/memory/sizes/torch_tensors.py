"""Readers for PyTorch's tensors and modules. None of them touches a device."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .budget import Budget
from .classes import attribute, lineage, members
from .contents import (
    OWNER,
    TABLE,
    VIEW,
    Block,
    Contents,
    ContentsReader,
    counted,
    dimensions,
    listed,
)
from .python_objects import attributes

BY_ROW = ("crow_indices", "col_indices", "values")
BY_COLUMN = ("ccol_indices", "row_indices", "values")
SPARSE_PARTS = {
    "torch.sparse_coo": ("_indices", "_values"),
    "torch.sparse_csr": BY_ROW,
    "torch.sparse_bsr": BY_ROW,
    "torch.sparse_csc": BY_COLUMN,
    "torch.sparse_bsc": BY_COLUMN,
}
# The most modules and parameters that are counted for a model's shape.
MOST_PARTS = 5000


@contextlib.contextmanager
def no_overrides() -> Iterator[None]:
    """Neither a subclass nor a mode is asked meanwhile."""
    compiled = sys.modules["torch._C"]
    with compiled.DisableTorchFunction(), compiled._DisableTorchDispatch():
        yield


def _block(storage: Any) -> Block:
    return Block(str(storage.device), storage.data_ptr(), storage.nbytes())


def _blocks(base: Any, tensor: Any) -> list[Block]:
    names = SPARSE_PARTS.get(str(base.layout.__get__(tensor)))
    parts = [getattr(base, name)(tensor) for name in names] if names else [tensor]
    return [_block(base.untyped_storage(part)) for part in parts]


def _read_tensor(base: Any, tensor: Any) -> Contents:
    children = [attributes(tensor)]
    with no_overrides():
        device = str(base.device.__get__(tensor))
        # What its graph has saved for the backward pass is out of sight.
        graph = base.grad_fn.__get__(tensor)
        has_graph = graph is not None
        if not has_graph or base.retains_grad.__get__(tensor):  # or reading `grad` warns
            children.append(listed([base.grad.__get__(tensor)]))
        if base._is_view(tensor):
            children.append(listed([base._base.__get__(tensor)]))
        if device == "meta":  # nothing here, but it may stand for memory elsewhere
            return Contents(children, device=device, is_opaque=True)
        try:
            blocks = _blocks(base, tensor)
        except RuntimeError:  # a wrapper, or a layout without a storage
            return Contents(children, (), device, is_estimate=True, is_opaque=True)
    return Contents(children, blocks, device, has_graph, has_graph, "torch", graph)


def _read_storage(base: Any, storage: Any) -> Contents:
    device = str(base.device.__get__(storage))
    size = 0 if device == "meta" else base.nbytes(storage)
    return Contents(blocks=[Block(device, base.data_ptr(storage), size)], device=device)


def _tensor_shape(base: Any, tensor: Any) -> str:
    with no_overrides():
        return dimensions(base.size(tensor), str(base.dtype.__get__(tensor)).partition(".")[2])


def _tensor_rank(base: Any, tensor: Any) -> tuple[int, int]:
    with no_overrides():
        # A storage that cannot be resized is borrowed, as from NumPy.
        is_view = base._is_view(tensor) or not base.untyped_storage(tensor).resizable()
        return VIEW if is_view else OWNER, -base.numel(tensor)


def _registered(module: Any, name: str) -> list[Any]:
    found = attribute(module, name)
    values = islice(dict.values(found), MOST_PARTS + 1) if issubclass(type(found), dict) else ()
    return [value for value in values if value is not None]


def _module_shape(_: Any, model: Any) -> str | None:
    seen, waiting, parameters = {id(model)}, [model], {}
    for module in waiting:
        parameters.update({id(each): each for each in _registered(module, "_parameters")})
        for child in _registered(module, "_modules"):
            if id(child) not in seen:
                seen.add(id(child))
                waiting.append(child)
        if len(seen) + len(parameters) > MOST_PARTS:
            return None
    with no_overrides():
        return counted(sum(map(sys.modules["torch"].numel, parameters.values())), "parameter")


_TENSOR = ContentsReader(_read_tensor, _tensor_shape, _tensor_rank)

READERS = {
    "torch.TensorBase": _TENSOR,
    "torch._TensorBase": _TENSOR,
    "torch.StorageBase": ContentsReader(_read_storage),
    # Ahead of tables, for the largest share of time: what is missed would go to its optimizer.
    "torch.Module": ContentsReader(None, _module_shape, lambda *_: (TABLE, -sys.maxsize)),
}


def _saved_by(node: Any) -> list[Any]:
    found: list[Any] = []
    for name in {name for kind in lineage(type(node)) for name in members(kind)}:
        if name.startswith("_raw_saved_"):  # the others would call the user's hooks
            with contextlib.suppress(RuntimeError):  # a backward pass has freed them
                saved = getattr(node, name)
                found += saved if type(saved) is tuple else [saved]
    return [each.data for each in found if each is not None]


def saved_blocks(graphs: list[Any], budget: Budget) -> Iterator[Block | None]:
    """What the graphs keep until a backward pass. None is something that cannot be told."""
    base = sys.modules["torch"].Tensor.__base__
    waiting, seen = list(graphs), set(map(id, graphs))
    for node in waiting:
        if budget.seconds < 0:
            yield None
            return
        try:
            with no_overrides():
                saved = [each for each in _saved_by(node) if each is not None]
                blocks = [block for each in saved for block in _blocks(base, each)]
            earlier = {id(each): each for each, _ in node.next_functions if each is not None}
        except Exception:  # an older PyTorch, or a hook has packed them
            yield None
            return
        yield from blocks
        waiting += [each for key, each in earlier.items() if key not in seen]
        seen.update(earlier)
