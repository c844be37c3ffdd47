"""The same work on Dask. The layers beneath reach it through `native.remote`."""
