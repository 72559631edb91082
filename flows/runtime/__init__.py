"""What runs a flow: the embedded server, worker processes, Dask, and signals."""
