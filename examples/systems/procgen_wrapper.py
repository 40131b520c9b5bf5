"""A wrapper needs no registering: `env` names its module and its class."""

from typing import Any

from procgen.gym_registration import make_env


class ProcgenWrapper:
    """Procgen with a cost for each step, in the older Gym API."""

    def __init__(self, env_config: dict[str, Any]) -> None:
        options = dict(env_config)
        self.step_cost = options.pop("step_cost", 0.0)
        self.game = make_env(**options)
        self.observation_space = self.game.observation_space
        self.action_space = self.game.action_space
        self.metadata = {"render_fps": 15}
        self.screen = self.game.reset()

    def reset(self) -> Any:
        # Procgen starts the next level by itself, and cannot be made to.
        return self.screen

    def step(self, action: int) -> tuple[Any, float, bool, dict[str, Any]]:
        self.screen, reward, done, info = self.game.step(action)
        return self.screen, reward - self.step_cost, done, info

    def render(self) -> Any:
        return self.screen
