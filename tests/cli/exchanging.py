"""For scripts that call the stand-in's driver and NCCL, and for the tests that record them."""

import ctypes
import sys
from pathlib import Path

BYTE, FLOAT = 0, 7


class Library:
    """Passes every number as 64 bits."""

    def __init__(self, name):
        self.loaded = ctypes.CDLL(name)

    def __getattr__(self, name):
        function = getattr(self.loaded, name)
        return lambda *values: function(
            *(ctypes.c_uint64(one) if isinstance(one, int) else one for one in values)
        )


def made(function, *arguments):
    result = ctypes.c_uint64()
    assert function(ctypes.byref(result), *arguments) == 0
    return result.value


class Cuda(Library):
    def __init__(self):
        super().__init__("libcuda.so.1")
        self.cuInit(0)
        self.buffers = 0

    def use_gpu(self, number):
        self.cuCtxSetCurrent(made(self.cuDevicePrimaryCtxRetain, number))

    def stream(self):
        return made(self.cuStreamCreate, 1)

    def buffer(self, contents=bytes(64), allocate=None):
        """Buffers are named a, b and so on in the script's output, with their addresses."""
        address = made(allocate or self.cuMemAlloc_v2, len(contents))
        self.cuMemcpyHtoD_v2(address, contents, len(contents))
        print(chr(ord("a") + self.buffers), address)
        self.buffers += 1
        return address

    def launch(self, name, stream, argument=0):
        kernel = made(self.cuModuleGetFunction, 0, name.encode())
        arguments = ctypes.pointer(ctypes.pointer(ctypes.c_uint64(argument)))
        assert self.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, None) == 0


class Recorded:
    def __init__(self, stand_in, script, *flags):
        self.stand_in = stand_in
        (stand_in.folder / "t.culprit").unlink(missing_ok=True)
        (stand_in.folder / "job.py").write_text("from exchanging import *\n" + script)
        self.run = stand_in.culprit(
            "record",
            "-o",
            "t.culprit",
            *flags,
            "--",
            sys.executable,
            "-B",
            "job.py",
            PYTHONPATH=Path(__file__).parent,
        )
        self.buffers = {int(address): name for name, address in map(str.split, self.run.stdout.splitlines())}

    def place(self, address):
        start = max(start for start in self.buffers if start <= address)
        return self.buffers[start] + (f"+{address - start}" if address != start else "")

    def exchanges(self, gpu=1, trace="t.culprit", with_bytes=True):
        """Such as "ncclSend sends b+8 2 00ff", and at last the cut."""
        lines = []
        for line in self.stand_in.run(
            self.stand_in.build / "tests/cli/list_exchanges", trace, gpu
        ).stdout.splitlines():
            words = line.split()
            if words[0] != "cut":
                words = [*words[:2], self.place(int(words[2])), *words[3 : 5 if with_bytes else 4]]
            lines.append(" ".join(words))
        return lines
