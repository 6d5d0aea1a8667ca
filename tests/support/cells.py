"""The reference cells of the design, each with its Consumed and Peaked in MB. Run in order."""

CPU_SET_UP = "import numpy as np\ndef a(): return np.ones((4096, 4096))"
CPU_CELLS = [
    ("x = a(); y = a()", (256, 0)),
    ("x = a(); y = a(); del x", (-128, 128)),
    ("x = a(); del x; y = a()", (0, 128)),
    ("p = a(); q = a(); del p, q", (0, 256)),
]

GPU_SET_UP = "import torch\ndef g(device='cuda'): return torch.ones(8192, 8192, device=device)"
GPU_CELL = "u = g(); v = g(); del u"

# Makes the probe find a GPU that is not NVIDIA's.
OTHER_MAKE = """
from cellmeter.probe.gpu import other_makes
from cellmeter.probe.gpu.nvidia import driver
driver.has_nvidia_driver, other_makes.may_have_other_gpu = lambda: False, lambda: True
"""
