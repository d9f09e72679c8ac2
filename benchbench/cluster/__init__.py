"""Spreads sweeps across machines, as shards or through Dask."""
