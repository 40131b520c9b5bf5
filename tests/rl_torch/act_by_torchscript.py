"""For each exported model, prints a line of its actions for the observations.txt beside it."""

import sys
from pathlib import Path

import numpy as np
import torch


def act(policy, rows):
    if len(policy.forward.schema.arguments) == 2:
        return policy(rows)
    # Those of `Lookout`: a number, a picture of 6 x 6 x 3 and another number.
    return policy(rows[:, 1:-1].reshape(-1, 6, 6, 3).permute(0, 3, 1, 2), rows[:, [0, -1]])


for model in map(Path, sys.argv[1:]):
    policy = torch.jit.load(str(model / "policy.pt")).eval()
    observations = torch.from_numpy(np.loadtxt(model / "observations.txt", ndmin=2))
    actions = torch.cat([act(policy, observations[:1]), act(policy, observations[1:])])
    assert (actions.dtype, actions.dim()) in [(torch.int64, 1), (torch.float32, 2)]
    print(*actions.flatten().tolist())
