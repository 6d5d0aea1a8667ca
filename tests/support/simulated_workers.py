"""Many simulated Dask workers in one process. Usage: SCHEDULER_ADDRESS COUNT

They register, send heartbeats and answer cellmeter through Dask's own connections, each on a
loopback port of its own. They run no tasks, and their memory is only a number.
"""

import asyncio
import contextlib
import random
import resource
import sys
from time import time

from distributed.comm import connect, listen
from distributed.core import send_recv
from distributed.versions import get_versions

MB = 2**20
LIMIT = 1000 * MB
workers = []


class SimulatedWorker:
    def __init__(self, number):
        self.number = number
        self.used = 100 * MB
        self.peaks = {}
        self.requests = 0
        self.turn = asyncio.Lock()

    def metrics(self):
        return {
            "memory": self.used,
            "managed_bytes": 0,
            "spilled_bytes": {"memory": 0, "disk": 0},
            "bandwidth": {"total": 10**8, "workers": {}, "types": {}},
            "digests_total_since_heartbeat": {},
        }

    async def join(self, scheduler, versions):
        self.listener = await listen("tcp://127.0.0.1:0", self.serve)
        self.address = self.listener.contact_address
        self.stream, self.line = await connect(scheduler), await connect(scheduler)
        identity = {"address": self.address, "name": self.number, "server_id": f"w{self.number}"}
        means = {"nthreads": 1, "memory_limit": LIMIT, "resources": {}, "services": {}}
        rest = {"local_directory": "", "nanny": None, "extra": {}, "stimulus_id": "join"}
        state = {"status": "running", "now": time(), "metrics": self.metrics()}
        message = {**identity, **means, **rest, **state, "versions": versions}
        await self.stream.write({"op": "register-worker", "reply": False, **message})
        assert (await self.stream.read())["status"] == "OK"

    async def beat(self):
        async with self.turn:
            message = {"address": self.address, "now": time(), "metrics": self.metrics()}
            reply = await send_recv(self.line, op="heartbeat_worker", **message)
        return reply.get("heartbeat-interval", 60)  # none for a worker that is struck off

    async def keep_beating(self):
        """At the pace that the scheduler asks for, and out of step with the others."""
        await asyncio.sleep(random.uniform(0, len(workers) / 200 + 1))
        while True:
            await asyncio.sleep(await self.beat())

    async def serve(self, comm):
        with contextlib.suppress(OSError):
            while True:
                request = await comm.read()
                if request["op"] == "hold":
                    await comm.write(await hold(request["megabytes"]))
                elif request["op"] == "run":
                    await comm.write({"status": "OK"})
                else:
                    await comm.write(self.answer(**request))

    def answer(self, open_runs, run="", **_):
        self.requests += 1
        peak = self.peaks.get(run, self.used)
        self.peaks = {each: self.peaks.get(each, self.used) for each in open_runs}
        figures = {"used": self.used, "peak": peak, "exact": True, "written": 0, "on_disk": 0}
        return {**figures, "place": "simulated", "pid": self.number}


async def hold(megabytes):
    """Sets the memory of workers, by number, and sends their heartbeats. Says who was asked.

    A worker that goes over its limit dies.
    """
    for number, size in megabytes.items():
        worker = workers[number]
        worker.used = size * MB
        worker.peaks = {run: max(peak, worker.used) for run, peak in worker.peaks.items()}
        await (worker.beat() if worker.used <= LIMIT else worker.stream.close())
    return {"asked": [worker.number for worker in workers if worker.requests]}


async def main(scheduler, count):
    workers.extend(map(SimulatedWorker, range(count)))
    versions = get_versions()
    for worker in workers:
        await worker.join(scheduler, versions)
    await asyncio.gather(*(worker.keep_beating() for worker in workers))


if __name__ == "__main__":
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000) if most > 0 else 10_000, most))
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
