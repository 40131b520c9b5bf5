"""For each exported model, prints a line of its actions for the observations.txt beside it."""

import sys
from pathlib import Path

import numpy as np
import torch


def act(policy, rows):
    if len(policy.forward.schema.arguments) == 2:
        return policy(rows)
    # Those of `Lookout`: a number, a picture of 6 x 6 x 3 and another number.
    pictures, numbers = rows[:, 1:-1].reshape(-1, 6, 6, 3), rows[:, [0, -1]]
    try:
        policy(pictures, numbers)
    except torch.jit.Error as error:
        assert "AssertionError: the frames must be [rows, 3, 6, 6]" in str(error)
    else:
        raise AssertionError("pictures with their channels last were taken")
    return policy(pictures.permute(0, 3, 1, 2), numbers)


for model in map(Path, sys.argv[1:]):
    policy = torch.jit.load(str(model / "policy.pt")).eval()
    observations = torch.from_numpy(np.loadtxt(model / "observations.txt", ndmin=2))
    actions = torch.cat([act(policy, observations[:1]), act(policy, observations[1:])])
    assert (actions.dtype, actions.dim()) in [(torch.int64, 1), (torch.float32, 2)]
    print(*actions.flatten().tolist())
