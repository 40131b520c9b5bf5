"""Prints what PyTorch's own layers make of the weights and the frames in a directory."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


class Residual(nn.Sequential):
    def __init__(self, width):
        super().__init__(nn.ReLU(), same(width, width, 3), nn.ReLU(), same(width, width, 3))

    def forward(self, x):
        return x + super().forward(x)


class Lstm(nn.LSTM):
    """Over the rows. It has rung's weights, in rung's order, with one bias."""

    def parameters(self):
        nn.init.zeros_(self.bias_hh_l0)
        return [self.weight_ih_l0, self.bias_ih_l0, self.weight_hh_l0]

    def forward(self, x):
        return super().forward(x)[0]


def same(inputs, outputs, kernel):
    return nn.Conv2d(inputs, outputs, kernel, padding="same")


def ba3c():
    pooled = [same(4, 32, 5), same(32, 32, 5), same(32, 64, 4)]
    layers = [layer for conv in pooled for layer in (conv, nn.ReLU(), nn.MaxPool2d(2))]
    return [*layers, same(64, 64, 3), nn.ReLU(), nn.Flatten(), nn.Linear(256, 512), nn.PReLU()], 512


def impala():
    layers = []
    for inputs, width in [(4, 16), (16, 32), (32, 32)]:
        layers += [same(inputs, width, 3), nn.MaxPool2d(3, 2, 1), Residual(width), Residual(width)]
    return [*layers, nn.ReLU(), nn.Flatten(), nn.Linear(288, 256), nn.ReLU()], 256


def lstm():
    first = [nn.ZeroPad2d(1), nn.Conv2d(4, 16, 4, 2), nn.ReLU()]
    second = [nn.ZeroPad2d((1, 2, 1, 2)), nn.Conv2d(16, 32, 4, 2), nn.ReLU()]
    return [*first, *second, nn.Conv2d(32, 256, 5), nn.ReLU(), nn.Flatten(), Lstm(256, 7)], 7


folder = Path(sys.argv[1])
frames = torch.from_numpy(np.fromfile(folder / "frames", np.uint8)).view(-1, 4, 18, 18)
for name in sys.argv[2:]:
    layers, features = globals()[name]()
    policy, value = nn.Linear(features, 3), nn.Linear(features, 1)
    parameters = [each for layer in (*layers, policy, value) for each in layer.parameters()]
    weights = torch.from_numpy(np.fromfile(folder / name, np.float32))
    assert len(weights) == sum(each.numel() for each in parameters)
    nn.utils.vector_to_parameters(weights, parameters)
    x = nn.Sequential(*layers)(frames / 255)
    print(*torch.cat([policy(x), value(x)], 1).flatten().tolist())
