"""For each exported dense network, prints a line of its actions for the observations.txt beside it.

It uses NumPy and policy.safetensors alone.
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors import safe_open

ACTIVATIONS = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


def act(saved, observations):
    plan = json.loads(saved.metadata()["rung"])
    network = plan["network"]

    def affine(name, x):
        scale, shift, low, high = (
            saved.get_tensor(f"{name}.{part}") for part in ("scale", "shift", "low", "high")
        )
        return np.clip(x * scale + shift, low, high)

    def layer(name, x):
        weight, bias = (saved.get_tensor(f"model.{name}.{part}") for part in ("weight", "bias"))
        return x @ weight.T + bias

    def stack(name, activation, x):
        for i in range(len(network[name])):
            x = ACTIVATIONS[network[activation]](layer(f"{name}.{i}", x))
        return x

    features = stack("shared", "shared_activation", affine("observations", observations))
    outputs = layer("policy_head", stack("policy", "branch_activation", features))
    if atoms := network.get("atoms"):
        logits = outputs.reshape(len(outputs), -1, atoms["count"])
        if network["has_value"]:
            values = layer("value_head", stack("value", "branch_activation", features))
            logits += values[:, None] - logits.mean(1, keepdims=True)
        odds = np.exp(logits - logits.max(2, keepdims=True))
        outputs = odds @ np.linspace(atoms["low"], atoms["high"], atoms["count"]) / odds.sum(2)
    if counts := plan["spaces"].get("choice_counts"):
        *logits, rest = np.split(outputs, np.cumsum([n for n in counts if n]), axis=1)
        choices = (each.argmax(1) for each in logits)
        means = iter(np.tanh(rest.T) if network["squashes_mean"] else rest.T)
        return affine("actions", np.stack([next(choices if n else means) for n in counts], 1))
    if not network["head"].endswith("gaussian"):
        return outputs.argmax(1)
    means = outputs[:, : network["outputs"] // 2]
    is_squashed = network["squashes_mean"] or network["head"] == "squashed_gaussian"
    return affine("actions", np.tanh(means) if is_squashed else means)


for model in map(Path, sys.argv[1:]):
    with safe_open(model / "policy.safetensors", "numpy") as saved:
        print(*act(saved, np.loadtxt(model / "observations.txt", ndmin=2)).flatten())
