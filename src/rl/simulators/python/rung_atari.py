"""Atari games as Mnih et al. (2015) played them. rung shrinks and stacks the frames itself."""

import base64
import random
import zlib
from typing import Any

import numpy as np
from rung_adapter import Adapter, BadInput, Step

OPTIONS = {"noop_max": 30, "terminal_on_life_loss": True, "fire_on_reset": True, "grayscale": True}


def is_atari(env: Any) -> bool:
    game: Any = getattr(env, "unwrapped", None)
    return hasattr(game, "ale") and len(env.observation_space.shape) > 1 and not game.continuous


def words_of(screen: Any) -> Any:
    """A view with eight pixels in each number."""
    return screen.reshape(-1).view(np.uint64)


class GreyScreen:
    """Gives what `getScreenGrayscale` does, but converts only the pixels that have changed.

    The emulator copies its colour codes 25 times as fast as it converts them. It does not tell its
    palette, which is learnt from the screens that show a new colour.
    """

    # With more changed words than this, the emulator's own conversion is faster.
    MOST_CHANGES = 500

    def __init__(self, ale: Any) -> None:
        self.ale = ale
        self.levels = ale.getScreenGrayscale()
        self.level_words = words_of(self.levels)
        # The codes that `levels` shows, and room for the next.
        self.shown, self.spare = [(c, words_of(c)) for c in (ale.getScreen(), ale.getScreen())]
        self.palette = bytearray(256)
        self.known_codes = b""

    def read(self) -> Any:
        """The next call overwrites the array."""
        (codes, words), (_, earlier) = self.spare, self.shown
        self.shown, self.spare = self.spare, self.shown
        self.ale.getScreen(codes)
        (changed,) = (words != earlier).nonzero()
        if len(changed) > self.MOST_CHANGES:
            self.ale.getScreenGrayscale(self.levels)
            return self.levels
        text = words[changed].tobytes()
        if new_codes := text.translate(None, self.known_codes):
            self.learn(set(new_codes), codes)
        self.level_words[changed] = np.frombuffer(text.translate(self.palette), np.uint64)
        return self.levels

    def learn(self, new_codes: set[int], codes: Any) -> None:
        levels = self.ale.getScreenGrayscale()
        for code in new_codes:
            self.palette[code] = levels[codes == code][0]
        self.known_codes += bytes(new_codes)


class Atari(Adapter):
    """It drives the emulator directly, which spares it the frames that are skipped."""

    def __init__(self, env: Any, options: dict[str, Any]) -> None:
        super().__init__(env)
        for key, value in options.items():
            if type(value) is not type(OPTIONS[key]) or value < 0:
                raise BadInput(f"env_config/{key} is {value!r}; give one like {OPTIONS[key]}")
        self.options = OPTIONS | options
        game = env.unwrapped
        self.ale = game.ale
        self.moves = [move.value for move in game._action_set]
        skip = 4 if game._frameskip == 1 else game._frameskip
        self.skips = range(*skip) if isinstance(skip, tuple) else range(skip, skip + 1)
        self.fires = self.options["fire_on_reset"] and "FIRE" in game.get_action_meanings()[:2]
        is_grey = self.options["grayscale"]
        self.look = GreyScreen(self.ale).read if is_grey else self.ale.getScreenRGB
        self.screen = self.look().copy()
        self.observation = self.screen.reshape(-1)
        self.is_seeded = False
        self.seed = 0
        self.lives = 0

    def draw_into(self, observation: Any) -> None:
        """Later observations are this flat array, which spares its owner a copy."""
        self.observation = observation
        self.screen = observation.reshape(self.screen.shape)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "observations": {"image": [*self.screen.shape, 1][:3]},
            "clip_rewards": True,
            "steps_per_second": 60 / float(np.mean(self.skips)),
        }

    def reset(self, seed: int) -> Any:
        # Seeding loads the cartridge again, which takes as long as hundreds of steps.
        self.env.reset(seed=None if self.is_seeded else seed)
        self.is_seeded = True
        self.seed = seed
        noops = self.options["noop_max"]
        for _ in range(random.Random(seed).randint(min(noops, 1), noops)):
            self.ale.act(self.moves[0])
        self.lives = self.ale.lives()
        if self.fires:
            self.hold(self.moves[1])
        else:
            self.screen[:] = self.look()
        return self.observation

    def hold(self, move: Any) -> float:
        """Some sprites are drawn only in every other frame, so the last two are joined."""
        frames = self.skips[0]
        if len(self.skips) > 1:
            frames = random.Random(self.seed + self.ale.getEpisodeFrameNumber()).choice(self.skips)
        act = self.ale.act
        reward = 0.0
        for _ in range(frames - 1):
            reward += act(move)
        self.screen[:] = self.look()
        reward += act(move)
        np.maximum(self.screen, self.look(), out=self.screen)
        return float(reward)

    def step(self, action: Any) -> Step:
        reward = self.hold(self.moves[int(action[0])])
        before, self.lives = self.lives, self.ale.lives()
        has_died = 0 < self.lives < before
        if has_died and self.fires:
            reward += self.hold(self.moves[1])
        is_over = self.ale.game_over(with_truncation=False)
        lost_life = has_died and bool(self.options["terminal_on_life_loss"])
        return self.observation, reward, is_over, self.ale.game_truncated(), lost_life

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def save(self) -> Any:
        emulator = zlib.compress(self.ale.cloneState(include_rng=True).serialize())
        return {"seed": self.seed, "emulator": base64.b64encode(emulator).decode()}

    def restore(self, state: Any) -> None:
        emulator = zlib.decompress(base64.b64decode(state["emulator"]))
        self.ale.restoreState(type(self.ale.cloneState())(emulator))
        self.seed = state["seed"]
        self.lives = self.ale.lives()
