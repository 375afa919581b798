"""Readers for posterior draws from other programs."""

from ashwood.api import Reader, hookimpl
from ashwood_plugins.chains import arrays, getdist, stan

ASHWOOD_API = 1


@hookimpl
def readers() -> list[Reader]:
    return [
        Reader("emcee", "emcee HDF5", (".h5", ".hdf5", ".hdf"), arrays.read_emcee, "chain"),
        Reader("arviz", "ArviZ netCDF", (".nc", ".nc4", ".netcdf"), arrays.read_arviz, "chain"),
        Reader("npz", "NumPy arrays", (".npz",), arrays.read_npz, "chain"),
        Reader("getdist", "GetDist or Cobaya text", (".txt",), getdist.read, "chain"),
        Reader("cmdstan", "CmdStan CSV", (".csv",), stan.read, "chain"),
    ]
