"""The figures of Dask's workers. Compiled only in a kernel that has imported `distributed`.

The kernel (`tracker`, `link`) asks the scheduler (`relay`, `summary`), which asks each worker
(`worker`). Both get their code as source (`shipment`, `unpack`).
"""
