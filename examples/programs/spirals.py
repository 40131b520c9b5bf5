"""Trains a small PyTorch network to tell three spirals apart, as a trial of rung's."""

# mypy: disable-error-code="import-not-found"

import json
import math
import os
from pathlib import Path

import torch

ARMS = 3
EPOCHS = 27
BATCH_SIZE = 64


def make_spirals(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    random = torch.Generator().manual_seed(seed)
    arm = torch.randint(ARMS, (count,), generator=random)
    radius = torch.rand(count, generator=random)
    angle = 2 * math.pi * (arm / ARMS + radius) + 0.25 * torch.randn(count, generator=random)
    return torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), arm


def main() -> None:
    config = json.loads(Path(os.environ["RUNG_CONFIG"]).read_text())
    torch.manual_seed(int(os.environ["RUNG_SEED"]))
    # The trial sees only the GPUs that it was granted.
    device = "cuda" if torch.cuda.is_available() else "cpu"
    points, arms = (each.to(device) for each in make_spirals(4096, seed=0))
    held_out_points, held_out_arms = (each.to(device) for each in make_spirals(1024, seed=1))

    width = config["width"]
    model = torch.nn.Sequential(
        torch.nn.Linear(2, width),
        torch.nn.ReLU(),
        torch.nn.Linear(width, width),
        torch.nn.ReLU(),
        torch.nn.Linear(width, ARMS),
    ).to(device)
    optimizer = torch.optim.SGD(model.parameters(), **config["optimizer"])

    epochs_done = 0
    if restore := os.environ.get("RUNG_RESTORE"):
        state = torch.load(Path(restore) / "state.pt", map_location="cpu")
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        epochs_done = state["epoch"]

    for epoch in range(epochs_done + 1, EPOCHS + 1):
        for batch in torch.randperm(len(points)).split(BATCH_SIZE):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(points[batch]), arms[batch]).backward()
            optimizer.step()

        with torch.no_grad():
            scores = model(held_out_points)
        checkpoint = Path(os.environ["RUNG_TRIAL_DIR"]) / f"epoch_{epoch}"
        checkpoint.mkdir(exist_ok=True)
        state = {
            "model": model.state_dict(),
            "optimizer": optimizer.state_dict(),
            "random": torch.get_rng_state(),
            "epoch": epoch,
        }
        torch.save(state, checkpoint / "state.pt")
        result = {
            "loss": torch.nn.functional.cross_entropy(scores, held_out_arms).item(),
            "accuracy": (scores.argmax(dim=1) == held_out_arms).float().mean().item(),
            "checkpoint": str(checkpoint),
        }
        print("RUNG", json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
