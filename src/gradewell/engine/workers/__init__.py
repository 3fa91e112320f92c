"""Calls the target in other processes, on this machine or on a Dask cluster.

Only the call moves. Scheduling, retries, grading and the store stay in the run's own process. So
the limits on concurrency and cost hold, and no trial can be stored twice.
"""
