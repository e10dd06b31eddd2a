"""Reading pickles that hold only arrays and plain containers. Anything else in one is refused, never run."""

import collections
import copyreg
import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy._core import multiarray
from scipy import sparse

from graphgauge.errors import InputError

_NUMPY_MODULES = ("numpy.core.multiarray", "numpy._core.multiarray")
_NUMPY_FUNCTIONS = {
    (module, name): getattr(multiarray, name) for module in _NUMPY_MODULES for name in ("_reconstruct", "scalar")
}
_STORAGE_TYPES = {
    ("torch", f"{name}Storage"): np.dtype(code)
    for name, code in zip(
        ("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"),
        ("?", "u1", "i1", "<i2", "<i4", "<i8", "<f2", "<f4", "<f8"),
        strict=True,
    )
}


def _storage(content: bytes) -> np.ndarray:
    """A pickled tensor's storage: five pickles, the fourth with its type, then its length and its values.

    torch's own reader unpickles without limits, and its safe one would take a minute over ZINC's 750,000 tensors.
    """
    stream = io.BytesIO(content)
    dtype = [_StorageHeader(stream).load() for _ in range(5)][3]
    return np.frombuffer(content, dtype, offset=stream.tell() + 8)


def _tensor(storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any) -> np.ndarray:
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])


_ALLOWED = {
    **_NUMPY_FUNCTIONS,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    ("copy_reg", "_reconstructor"): copyreg._reconstructor,  # type: ignore[attr-defined]
    ("torch.storage", "_load_from_bytes"): _storage,
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    **_STORAGE_TYPES,
    **{(module, kind.__name__): kind for module in ("builtins", "__builtin__") for kind in (list, object)},
    **{
        (f"scipy.sparse.{private}{layout}", f"{layout}_matrix"): getattr(sparse, f"{layout}_matrix")
        for layout in ("csr", "coo")
        for private in ("", "_")
    },
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no array")
        return _ALLOWED[module, name]


class _StorageHeader(_ArraysOnly):
    def persistent_load(self, identity: Any) -> Any:
        return identity[1]


def load_pickle(path: Path) -> Any:
    """torch's tensors come back as NumPy arrays."""
    try:
        with path.open("rb") as stream:
            return _ArraysOnly(stream, encoding="latin1").load()  # some were written by Python 2
    except (pickle.UnpicklingError, EOFError) as error:
        raise InputError(f"{path} is not loaded: {error}.") from None


def load_torch(path: Path) -> Any:
    """A file from `torch.save` that holds tensors, NumPy arrays and PyG `Data` objects."""
    import torch
    from torch_geometric.data import Data
    from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
    from torch_geometric.data.storage import GlobalStorage

    allowed = [Data, DataEdgeAttr, DataTensorAttr, GlobalStorage, np.ndarray, np.dtype]
    allowed += [type(np.dtype(code)) for code in "?bBhilqefd"]
    allowed += [(function, ".".join(name)) for name, function in _NUMPY_FUNCTIONS.items()]
    try:
        with torch.serialization.safe_globals(allowed):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(
            f"{path} is not loaded: it is damaged, or holds more than tensors and PyG Data objects, "
            "and unpickling other objects can run code."
        ) from None
