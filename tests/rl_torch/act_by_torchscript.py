"""For each exported model, prints a line of its actions for the observations.txt beside it."""

import sys
from pathlib import Path

import numpy as np
import torch

for model in map(Path, sys.argv[1:]):
    policy = torch.jit.load(str(model / "policy.pt")).eval()
    observations = torch.from_numpy(np.loadtxt(model / "observations.txt"))
    actions = torch.cat([policy(observations[:1]), policy(observations[1:])])
    assert (actions.dtype, actions.dim()) in [(torch.int64, 1), (torch.float32, 2)]
    print(*actions.flatten().tolist())
