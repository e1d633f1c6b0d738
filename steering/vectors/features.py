"""One feature of a sparse autoencoder. Its file may be of any size, since one row of it is read."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from steering import limits
from steering.vectors.layouts import DECODER
from steering.vectors.row_tables import row_number

_MEMBER = f"{DECODER}.npy"


def is_autoencoder(path: Path) -> bool:
    with suppress(Exception):  # A damaged file is reported by its reader.
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                return _MEMBER in archive.namelist()
        if path.suffix.lower() == ".safetensors":
            with safe_open(path, "np") as file:
                return DECODER in list(file.keys())
    return False


def read_feature(path: Path, row: str | None) -> Any:
    if path.suffix.lower() == ".npz":
        return _zipped_feature(path, row)
    with safe_open(path, "pt") as file:
        features = file.get_slice(DECODER)
        return features[row_number(path, row, features.get_shape()[0], "features")].float().numpy()


def _zipped_feature(path: Path, row: str | None) -> Any:
    with zipfile.ZipFile(path) as archive, archive.open(_MEMBER) as member:
        # Real weights hardly compress.
        if archive.getinfo(_MEMBER).file_size > max(limits.VECTOR_FILE_BYTES, 4 * path.stat().st_size):
            raise ValueError("it unpacks to far more than its size")
        np.lib.format.read_magic(member)
        (count, width), by_column, dtype = np.lib.format.read_array_header_1_0(member)
        number = row_number(path, row, count, "features")
        places = range(number, count * width, count) if by_column else range(number * width, (number + 1) * width)
        start, values = member.tell(), bytearray()
        for place in places:
            member.seek(start + place * dtype.itemsize)
            values += member.read(dtype.itemsize)
        return np.frombuffer(values, dtype)
