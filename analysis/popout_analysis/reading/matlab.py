"""MATLAB files of any version, as dictionaries, lists, text and arrays."""

import io
import re
import zlib
from typing import Any

import numpy as np

from popout_stimuli.errors import InputError
from popout_stimuli.tables.sources import NamedBytes, check_bytes

_HEADER_BYTES = 128
_COMPRESSED = 15


def read_variables(file: NamedBytes, wanted: str) -> dict[str, Any]:
    """The variables whose names match. A structure is a dictionary, and cells or text a list."""
    import h5py  # with SciPy's reader, a third of a second that other formats need not wait
    from scipy.io import loadmat, matlab, whosmat

    stream = io.BytesIO(file.data)
    try:
        if matlab.matfile_version(stream)[0] == 2:  # version 7.3, which is HDF5
            with h5py.File(stream) as root:
                names, sizes = [name for name in root if re.fullmatch(wanted, name)], [0]
                return {name: _from_hdf5(file.name, root[name], sizes) for name in names}
        check_bytes(f"{file.name}, unpacked,", _unpacked_size(file.data))
        names = [name for name, *_ in whosmat(stream) if re.fullmatch(wanted, name)]
        found = loadmat(stream, variable_names=names)
        return {name: _from_scipy(found[name]) for name in names}
    except InputError:
        raise
    except Exception as error:  # both libraries fail in many ways on a damaged file
        raise InputError(f"{file.name} cannot be read as a MATLAB file: {error}.") from None


def _from_scipy(value: Any) -> Any:
    if value.dtype.names and value.size == 1:
        return {name: _from_scipy(value.flat[0][name]) for name in value.dtype.names}
    if value.dtype.kind == "O":
        return [_from_scipy(one) for one in value.ravel("F")]
    return value.tolist() if value.dtype.kind == "U" else value


def _from_hdf5(name: str, node: Any, unpacked: list[int]) -> Any:
    """`unpacked` holds the bytes so far. Each node costs some, as cells may refer to each other."""
    unpacked[0] += 2000 + getattr(node, "nbytes", 0)
    check_bytes(f"{name}, unpacked,", unpacked[0])
    if hasattr(node, "keys"):
        return {key: _from_hdf5(name, node[key], unpacked) for key in node}
    if node.external or node.is_virtual:
        raise ValueError("its values are kept in another file")
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    if node.dtype.kind == "O":
        return [_from_hdf5(name, node.file[one], unpacked) for one in node[()].ravel()]
    if node.attrs.get("MATLAB_class") == b"char":
        return [row.astype("<u2").tobytes().decode("utf-16-le") for row in node[()].T]
    return node[()].T


def _unpacked_size(data: bytes) -> int:
    """Each variable's size stands in its first eight bytes, which are all that is unpacked."""
    order = "little" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else "big"
    total, at = 0, _HEADER_BYTES
    while at + 8 <= len(data):
        kind, size = (int.from_bytes(data[n : n + 4], order) for n in (at, at + 4))  # type: ignore[arg-type]
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(data[at + 8 : at + 1032], 8)
            total += int.from_bytes(tag[4:], order)  # type: ignore[arg-type]
        at += 8 + (size or len(data))
    return total
