"""Opening an HDF5 file from someone else."""

import math
from typing import Any

import h5py

from ashwood.api import InputError


def own_datasets(file: h5py.File, compressed: bool = False) -> dict[str, h5py.Dataset]:
    """Every dataset, once it is certain that none reaches outside the file or claims more than the file holds."""
    links: dict[str, Any] = {}
    file.visititems_links(lambda name, link: links.update({name: link}))
    for name, link in links.items():
        if not isinstance(link, h5py.HardLink):
            raise InputError(f"{name} is a link to another place or file, which Ashwood does not follow")
    datasets = {name: item for name in links if isinstance(item := file[name], h5py.Dataset)}
    for name, dataset in datasets.items():
        if dataset.is_virtual or dataset.external:
            raise InputError(
                f"{name} is stored outside the file (virtual or external storage), which Ashwood does not read"
            )
    if not compressed:
        claimed = sum(math.prod(item.shape or ()) * item.dtype.itemsize for item in datasets.values())
        chunk = max((math.prod(item.chunks or ()) for item in datasets.values()), default=0)
        if max(claimed, chunk) > file.id.get_filesize():
            raise InputError(f"it declares a size of {max(claimed, chunk):,} bytes, more than it holds")
    return datasets
