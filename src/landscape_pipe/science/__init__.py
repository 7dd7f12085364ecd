"""The analyses, as plain functions that know nothing of Dask, Zarr or the config."""
