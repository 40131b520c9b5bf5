"""Unpacks a column as RLlib does and prints it, and then prints packed ones of 0 to 5."""

import base64
import pickle
import sys

import lz4.frame
import numpy as np

given = pickle.loads(lz4.frame.decompress(base64.b64decode(sys.argv[1])))
print(given.dtype, given.tolist())
for protocol in (3, 4, 5):
    for dtype in ("u1", "f4", "f8", "i4", "i8"):
        data = pickle.dumps(np.arange(6, dtype=dtype).reshape(2, 3), protocol)
        print(base64.b64encode(lz4.frame.compress(data)).decode())
print(base64.b64encode(lz4.frame.compress(pickle.dumps([{"not": "numbers"}]))).decode())
