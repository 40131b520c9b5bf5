"""Atari games as Mnih et al. (2015) played them. rung shrinks and stacks the frames itself."""

import base64
import random
import zlib
from typing import Any

import numpy as np
from rung_adapter import Adapter, BadInput, Step

OPTIONS = {"noop_max": 30, "terminal_on_life_loss": True, "fire_on_reset": True, "grayscale": True}

# A `Step` without its observation.
Outcome = tuple[float, bool, bool, bool]


def is_atari(env: Any) -> bool:
    game: Any = getattr(env, "unwrapped", None)
    return hasattr(game, "ale") and len(env.observation_space.shape) > 1 and not game.continuous


def words_of(screens: Any) -> Any:
    """A flat view with eight pixels in each number."""
    return screens.reshape(-1).view(np.uint64)


class Screens:
    """The pictures of some emulators, each the maximum of a frame drawn and one laid over it."""

    def __init__(self, grabs: list[Any], levels: Any) -> None:
        self.grabs = list(zip(grabs, levels, strict=True))

    def draw(self) -> None:
        for grab, levels in self.grabs:
            grab(levels)

    def overlay(self) -> None:
        for grab, levels in self.grabs:
            np.maximum(levels, grab(), out=levels)


class GreyScreens(Screens):
    """Converts only the pixels that have changed, of all emulators at once.

    An emulator copies its colour codes 25 times as fast as it converts them. It does not tell its
    palette, which is learnt from the frames that show a new colour.
    """

    # With more changed words in a frame, the emulator's own conversion is faster.
    MOST_CHANGES = 500

    def __init__(self, ales: list[Any], levels: Any, codes: Any, is_mixed: Any) -> None:
        """`codes` keeps the frames drawn and those laid over, and `is_mixed` where they differ.

        Objects that share some levels must share those parts of both.
        """
        super().__init__([ale.getScreenGrayscale for ale in ales], levels)
        self.sources = [list(zip(ales, frames, strict=True)) for frames in codes]
        self.words = [words_of(frames) for frames in codes]
        self.level_words = words_of(levels)
        self.is_mixed = is_mixed.reshape(-1)
        self.most_changes = self.MOST_CHANGES * len(ales)
        self.palette = np.zeros(256, np.uint8)
        self.known_codes = b""

    def draw(self) -> None:
        for ale, codes in self.sources[0]:
            ale.getScreen(codes)
        (places,) = (self.is_mixed | (self.words[0] != self.words[1])).nonzero()
        if len(places) > self.most_changes:
            super().draw()
        else:
            self.level_words[places] = np.frombuffer(self.convert(0, places), np.uint64)

    def overlay(self) -> None:
        for ale, codes in self.sources[1]:
            ale.getScreen(codes)
        (places,) = np.not_equal(self.words[0], self.words[1], self.is_mixed).nonzero()
        if len(places) > self.most_changes:
            super().overlay()
        else:
            drawn = self.level_words[places].view(np.uint8)
            levels = np.maximum(drawn, np.frombuffer(self.convert(1, places), np.uint8))
            self.level_words[places] = levels.view(np.uint64)

    def convert(self, frame: int, places: Any) -> bytes:
        wanted: bytes = self.words[frame][places].tobytes()
        if new_codes := wanted.translate(None, self.known_codes):
            for ale, codes in self.sources[frame]:
                self.palette[codes] = ale.getScreenGrayscale()
            self.known_codes += bytes(set(new_codes))
        return wanted.translate(self.palette.data)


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
        self.title = getattr(game, "_game", game)
        is_grey = self.options["grayscale"]
        picture = self.ale.getScreenGrayscale() if is_grey else self.ale.getScreenRGB()
        self.shape = picture.shape
        self.observation = picture.reshape(-1)
        self.screen: Screens
        share_screens([self], picture)
        self.is_seeded = False
        self.seed = 0
        self.lives = 0

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "observations": {"image": [*self.shape, 1][:3]},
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
            hold([self], [self.moves[1]], self.screen)
        else:
            self.screen.draw()
            self.screen.overlay()
        return self.observation

    def begin_move(self, move: int) -> float:
        """Plays all frames of a step but the last."""
        frames = self.skips[0]
        if len(self.skips) > 1:
            frames = random.Random(self.seed + self.ale.getEpisodeFrameNumber()).choice(self.skips)
        act = self.ale.act
        reward = 0.0
        for _ in range(frames - 1):
            reward += act(move)
        return reward

    def end_step(self, reward: float) -> Outcome:
        before, self.lives = self.lives, self.ale.lives()
        has_died = 0 < self.lives < before
        if has_died and self.fires:
            reward += hold([self], [self.moves[1]], self.screen)[0]
        is_over = self.ale.game_over(with_truncation=False)
        lost_life = has_died and bool(self.options["terminal_on_life_loss"])
        return reward, is_over, self.ale.game_truncated(), lost_life

    def step(self, action: Any) -> Step:
        (reward,) = hold([self], [self.moves[int(action[0])]], self.screen)
        return self.observation, *self.end_step(reward)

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


def share_screens(games: list[Atari], memory: Any) -> Screens:
    """Gives each game its own screen on a part of the memory, and returns one for them all."""
    levels = memory.reshape(len(games), *games[0].shape)
    codes = np.zeros((2, *levels.shape), np.uint8)
    is_mixed = np.ones((len(games), levels[0].size // 8), bool)

    def screens_of(part: slice) -> Screens:
        ales = [game.ale for game in games[part]]
        if games[0].options["grayscale"]:
            return GreyScreens(ales, levels[part], codes[:, part], is_mixed[part])
        return Screens([ale.getScreenRGB for ale in ales], levels[part])

    for i, game in enumerate(games):
        game.observation = levels[i].reshape(-1)
        game.screen = screens_of(slice(i, i + 1))
    return screens_of(slice(None))


def hold(games: list[Atari], moves: list[int], screens: Screens) -> list[float]:
    """Some sprites are drawn only in every other frame, so the last two are joined."""
    rewards = list(map(Atari.begin_move, games, moves))
    screens.draw()
    for i, game in enumerate(games):
        rewards[i] += game.ale.act(moves[i])
    screens.overlay()
    return rewards


class AtariGroup:
    """Steps all copies of a game at once, so that they share the cost of each call of NumPy."""

    def __init__(self, games: list[Atari], observations: Any) -> None:
        self.games = games
        self.screens = share_screens(games, observations)

    def step(self, actions: list[float]) -> list[Outcome]:
        moves = [game.moves[int(action)] for game, action in zip(self.games, actions, strict=True)]
        return list(map(Atari.end_step, self.games, hold(self.games, moves, self.screens)))


def group_of(copies: list[Adapter], observations: Any) -> AtariGroup | None:
    """If the copies play one Atari game, they draw straight on these rows from now on."""
    games = [copy for copy in copies if isinstance(copy, Atari)]
    # Another game may have another palette.
    if len(games) < len(copies) or len({game.title for game in games}) > 1:
        return None
    return AtariGroup(games, observations)
