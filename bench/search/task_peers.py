"""The peers, each at its defaults. None is imported until it is run."""

import importlib
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from search.tasks import Search, Task

REQUIREMENTS = Path(__file__).resolve().parents[2] / "scripts/requirements/bench-peers.txt"


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    # In search.peers. The function spends the budget of a `Search`.
    module: str
    function: str
    takes_one_step: bool = True
    takes_curves: bool = False

    @property
    def version(self) -> str:
        """The pinned one, so that kept results are found without the package."""
        return dict(line.split("==") for line in REQUIREMENTS.read_text().split())[self.package]

    def takes(self, task: Task) -> bool:
        return self.takes_one_step if task.steps == 1 else self.takes_curves

    def regret(self, task: Task, seed: int) -> float:
        if self.version not in (each.version for each in metadata.distributions(name=self.package)):
            raise SystemExit(
                f"running {self.name} needs {self.package} {self.version}, "
                "which scripts/setup bench-peers installs"
            )
        search = Search(task, task.budget, seed)
        getattr(importlib.import_module(f"search.peers.{self.module}"), self.function)(search, seed)
        return search.regret()


BASELINE = Peer("Optuna", "optuna", "by_optuna", "tpe", takes_curves=True)
PEERS = [
    BASELINE,
    Peer("Optuna GP", "optuna", "by_optuna", "gp", takes_curves=True),
    Peer("SMAC3", "smac", "by_smac", "forest"),
    Peer("CQR", "syne-tune", "by_syne_tune", "cqr"),
    Peer(
        "ASHACQR", "syne-tune", "by_syne_tune", "asha_cqr", takes_one_step=False, takes_curves=True
    ),
    Peer("Ax", "ax-platform", "by_ax", "client"),
]
