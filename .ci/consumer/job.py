"""job.py FILE: reads floats to an OpenCL device, runs a kernel on them, and checks a map."""

import ctypes
import sys
from array import array
from pathlib import Path

import ferry

SOURCE = """
kernel void affine(global float *x, uint n)
{
    uint i = get_global_id(0);
    if (i < n)
        x[i] = 2 * x[i] + 1;
}
"""

path = Path(sys.argv[1])
floats = array("f", path.read_bytes())
queue = ferry.Queue(ferry.device("opencl:0"))
x = ferry.Buffer(path.stat().st_size)
ferry.File(path).read(x, on=queue)
affine = ferry.Program(opencl=SOURCE).kernel("affine")
affine(len(floats), ferry.InOut(x), ctypes.c_uint(len(floats)), on=queue)
with x.map("read") as lease:
    result = array("f", bytes(lease))
if result != array("f", (2 * each + 1 for each in floats)):
    sys.exit("the result is wrong")
print(f"Verified {len(result)} floats.")
