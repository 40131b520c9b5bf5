"""One interface for environments of Gymnasium and of the older Gym."""

import inspect
import random
from typing import Any

import numpy as np
import rung_spaces as spaces

# The observation, the reward, and whether it terminated, was truncated and lost a life.
Step = tuple[Any, float, bool, bool, bool]


class BadInput(Exception):
    """The user's config is at fault, so a traceback would not help."""


def parameters_of(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return {}


def takes(function: Any, keyword: str) -> bool:
    parameters = parameters_of(function)
    return keyword in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())


def layers_of(env: Any) -> list[Any]:
    """From the outermost wrapper inwards."""
    layers = [env]
    while hasattr(inner := getattr(layers[-1], "env", None), "step") and len(layers) < 100:
        layers.append(inner)
    return layers


def reaches(env: Any, method: str, keyword: str) -> bool:
    """Whether some layer names the keyword, and those around it pass it on."""
    for layer in layers_of(env):
        function = getattr(layer, method, None)
        if keyword in parameters_of(function):
            return True
        if not takes(function, keyword):
            return False
    return method == "reset"


def seed_old(env: Any, seed: int) -> None:
    try:
        env.seed(seed)
    except TypeError:
        # Procgen's `seed` takes no argument, and wrappers pass theirs on to it.
        if parameters_of(getattr(layers_of(env)[-1], "seed", env.seed)):
            raise


class Adapter:
    def __init__(self, env: Any) -> None:
        self.env = env
        for name in "observation_space", "action_space":
            if getattr(env, name, None) is None:
                raise BadInput(f"it has no {name}")
        self.observations = env.observation_space
        self.actions = env.action_space
        for leaf in spaces.leaves_of(self.actions):
            if spaces.choice_counts(leaf) is None:
                raise BadInput(
                    f"its actions include {leaf}; rung needs a Discrete, a MultiDiscrete, a "
                    "MultiBinary or a Box, or a Tuple or a Dict of those"
                )
        self.make_action = spaces.action_maker(self.actions)
        self.takes_seed = reaches(env, "reset", "seed")
        self.is_flat = spaces.is_kind(self.observations, "Box")
        # Any other box reaches rung as floats, whatever its type.
        is_cast = not self.is_flat or spaces.grid_shape(self.observations)
        # Each check costs more than a quick step, and an episode may begin with a black picture.
        self.checks_left = 10 if is_cast else 0
        if not self.is_flat:
            library = type(self.observations).__module__.partition(".")[0]
            self.library = __import__("gym" if library == "gym" else "gymnasium").spaces

    def describe_observations(self) -> dict[str, Any]:
        shape = spaces.grid_shape(self.observations)
        if shape and spaces.is_bright(self.observations):
            return {"observations": {"image": shape}}
        box = self.observations if self.is_flat else self.library.flatten_space(self.observations)
        if not spaces.is_kind(box, "Box"):
            raise BadInput(f"its observations are {self.observations}, which have no fixed size")
        bounds = spaces.bounds_of(box.low, box.high)
        if shape:
            return {"observations": bounds | {"board": shape}}
        insets = spaces.insets_of(self.observations, lambda leaf: int(self.library.flatdim(leaf)))
        return {"observations": bounds, "insets": insets}

    def describe(self) -> dict[str, Any]:
        metadata = getattr(self.env, "metadata", None) or {}
        rate = metadata.get("render_fps") or metadata.get("video.frames_per_second") or 30
        return {
            **self.describe_observations(),
            **spaces.describe_actions(self.actions),
            "clip_rewards": False,
            "steps_per_second": float(rate),
        }

    def notices(self) -> list[str]:
        return [
            f"its observations of {leaf.shape} lack a picture's bounds, such as 0 and 1, so they "
            "get no convolutions by default"
            for leaf in spaces.leaves_of(self.observations)
            if spaces.planes_of(leaf)
            and len(leaf.shape) > 2
            and leaf.dtype.kind == "f"
            and spaces.is_large(leaf)
            and not spaces.is_picture(leaf)
        ]

    def flat(self, observation: Any) -> Any:
        if self.checks_left:
            self.checks_left -= 1
            if spaces.has_fractions_for_bytes(self.observations, observation):
                raise BadInput(
                    "its pictures have fractions of 1, but their space has uint8; give it floats "
                    "from 0 to 1, or leave them as bytes"
                )
        if self.is_flat:
            return np.asarray(observation).reshape(-1)
        return self.library.flatten(self.observations, observation)

    def reset(self, seed: int) -> Any:
        # Many older environments draw from the global generators.
        random.seed(seed)
        np.random.seed(seed)
        if self.takes_seed:
            first = self.env.reset(seed=seed)
        else:
            if hasattr(self.env, "seed"):
                seed_old(self.env, seed)
            first = self.env.reset()
        has_info = isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], dict)
        return self.flat(first[0] if has_info else first)

    def step(self, action: Any) -> Step:
        answer = self.env.step(self.make_action(action))
        if len(answer) == 5:
            observation, reward, terminated, truncated, _ = answer
        else:
            observation, reward, done, info = answer
            truncated = bool(info and info.get("TimeLimit.truncated"))
            terminated = done and not truncated
        if isinstance(reward, np.ndarray):
            reward = reward.item()
        return self.flat(observation), reward, terminated, truncated, False

    def render(self) -> Any:
        if reaches(self.env, "render", "mode"):
            return self.env.render(mode="rgb_array")
        try:
            return self.env.render()
        except NotImplementedError:
            return None

    def save(self) -> Any:
        return None

    def restore(self, state: Any) -> None:
        raise BadInput("it cannot take over a saved state")
