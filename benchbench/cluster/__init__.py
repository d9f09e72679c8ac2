"""Sweeps across machines: shards, and Dask."""
