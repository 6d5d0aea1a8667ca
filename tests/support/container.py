"""Makes a process that imports it, or a server that loads it, believe it is in a container."""

from cellmeter.probe.gpu.nvidia import holders

holders.HOST_NAMESPACE = None


def _load_jupyter_server_extension(server):
    pass
