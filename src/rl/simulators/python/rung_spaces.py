"""Spaces of Gymnasium and of the older Gym, as rung's vectors of numbers."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# Numbers other than bytes are only certain to be a picture within one of these bounds.
LEVELS = {(0, 1), (-1, 1), (-0.5, 0.5), (0, 255)}
# A grid with a shorter side is more likely a board or a table.
LEAST_SIDE_OF_BYTES = 8
LEAST_SIDE = 16
LEAST_SIDE_OF_A_MATRIX = 32


def is_kind(space: Any, name: str) -> bool:
    """By name, since the two libraries have classes of their own."""
    return any(base.__name__ == name for base in type(space).__mro__)


def leaves_of(space: Any) -> Iterator[Any]:
    """In the order in which the libraries flatten them."""
    if is_kind(space, "Dict") or is_kind(space, "Tuple"):
        for part in space.spaces.values() if is_kind(space, "Dict") else space.spaces:
            yield from leaves_of(part)
    else:
        yield space


def grid_shape(space: Any) -> list[int] | None:
    if not is_kind(space, "Box") or space.dtype != np.uint8 or len(space.shape) not in (2, 3):
        return None
    shape = [int(side) for side in (*space.shape, 1)[:3]]
    return shape if shape[2] <= min(shape[:2]) else None


def is_bright(space: Any) -> bool:
    """Bytes that cannot pass the middle of their range are a board's pieces or counts."""
    return is_kind(space, "Box") and space.dtype == np.uint8 and bool(np.all(space.high > 127))


def planes_of(space: Any) -> list[list[int]]:
    """The shapes of the pictures that a box would hold: one for each index of its leading axes."""
    if not is_kind(space, "Box") or len(space.shape) < 2:
        return []
    shape = [int(side) for side in space.shape]
    if len(shape) == 2 or shape[-1] > min(shape[-3:-1]):
        shape.append(1)
    count = math.prod(shape[:-3])
    return [shape[-3:]] * count if count <= min(shape[-3:-1]) else []


def is_large(box: Any) -> bool:
    least = LEAST_SIDE_OF_A_MATRIX if len(box.shape) == 2 else LEAST_SIDE
    return min(planes_of(box)[0][:2]) >= (LEAST_SIDE_OF_BYTES if is_bright(box) else least)


def is_picture(space: Any) -> bool:
    if not planes_of(space) or not is_large(space):
        return False
    low, high = space.low.min(), space.high.max()
    is_even = (low, high) == (space.low.max(), space.high.min())
    has_levels = (low, high) in LEVELS and (space.dtype.kind == "f" or high == 255)
    return is_bright(space) or (is_even and has_levels)


def fits_in_a_picture(shapes: list[list[int]]) -> bool:
    """Whether they are within the limits of `rung::rl::pixels`, once they are joined."""
    heights, widths, channels = zip([0, 0, 0], *shapes, strict=True)
    sides = max(heights), max(widths), sum(channels)
    return max(sides) <= 4096 and math.prod(sides) <= 1 << 24


def insets_of(space: Any, size_of: Callable[[Any], int]) -> list[dict[str, Any]]:
    """Where nothing is certain to be a picture, any grid with channels may be asked for as one."""
    is_optional = not any(map(is_picture, leaves_of(space)))
    insets: list[dict[str, Any]] = []
    first = 0
    for leaf in leaves_of(space):
        planes = planes_of(leaf)
        if planes and (len(leaf.shape) > 2 if is_optional else is_picture(leaf)):
            kind = {"has_reals": not is_bright(leaf), "is_optional": is_optional}
            for i, shape in enumerate(planes):
                insets.append({"first": first + i * math.prod(shape), "shape": shape} | kind)
        first += math.prod(leaf.shape) if is_kind(leaf, "Box") else size_of(leaf)
    return insets if fits_in_a_picture([inset["shape"] for inset in insets]) else []


def has_fractions_for_bytes(space: Any, value: Any) -> bool:
    """Whether a picture that is declared as bytes holds levels within 1, which would be black."""
    if is_kind(space, "Dict"):
        return any(has_fractions_for_bytes(part, value[key]) for key, part in space.spaces.items())
    if is_kind(space, "Tuple"):
        return any(map(has_fractions_for_bytes, space.spaces, value))
    if not is_bright(space) or not (grid_shape(space) or is_picture(space)):
        return False
    levels = np.abs(np.asarray(value, float))
    return bool(levels.max() <= 1 and (levels % 1).any())


def bounds_of(low: Any, high: Any) -> dict[str, list[Any]]:
    def listed(bounds: Any) -> list[Any]:
        numbers = np.asarray(bounds, np.float32).ravel().tolist()
        return [x if math.isfinite(x) else {"$real": str(x)} for x in numbers]

    return {"low": listed(low), "high": listed(high)}


def point_in(box: Any, action: Any) -> Any:
    """An action is in 32-bit floats, and so are the bounds that it was held to."""
    action = action.reshape(box.shape)
    if box.dtype.kind != "f":
        return np.clip(np.rint(action, dtype=np.float64), box.low, box.high).astype(box.dtype)
    if box.dtype.itemsize <= action.dtype.itemsize:
        return action.astype(box.dtype)
    # Only a config that asks for no bounds gives an action beyond the rounded ones.
    is_held = (action >= box.low.astype(action.dtype)) & (action <= box.high.astype(action.dtype))
    return np.where(is_held, np.clip(action, box.low, box.high), action).astype(box.dtype)


def choice_counts(leaf: Any) -> list[int] | None:
    """For each number of an action, its choices or 0 for a real. None for an unknown kind."""
    if is_kind(leaf, "Discrete"):
        return [int(leaf.n)]
    if is_kind(leaf, "MultiDiscrete"):
        return [int(count) for count in leaf.nvec.flat]
    if is_kind(leaf, "MultiBinary"):
        return [2] * int(math.prod(leaf.shape))
    return [0] * int(math.prod(leaf.shape)) if is_kind(leaf, "Box") else None


def describe_actions(space: Any) -> dict[str, Any]:
    counts: list[int] = []
    low: list[float] = []
    high: list[float] = []
    for leaf in leaves_of(space):
        own = choice_counts(leaf) or []
        counts += own
        low += leaf.low.flat if is_kind(leaf, "Box") else [0] * len(own)
        high += leaf.high.flat if is_kind(leaf, "Box") else [count - 1 for count in own]
    if len(counts) == 1 and counts[0] > 0:
        return {"choices": counts[0], "actions": bounds_of([], [])}
    return {
        "choices": 0,
        "actions": bounds_of(low, high),
        "choice_counts": counts if any(counts) else [],
    }


def action_maker(space: Any, first: int = 0) -> Callable[[Any], Any]:
    """From rung's numbers, of which the space's begin at `first`, to a member of the space."""
    if is_kind(space, "Dict") or is_kind(space, "Tuple"):
        is_named = is_kind(space, "Dict")
        makers = {}
        for key, part in space.spaces.items() if is_named else enumerate(space.spaces):
            makers[key] = action_maker(part, first)
            first += sum(len(choice_counts(leaf) or []) for leaf in leaves_of(part))
        if is_named:
            return lambda numbers: {key: make(numbers) for key, make in makers.items()}
        return lambda numbers: tuple(make(numbers) for make in makers.values())
    own = slice(first, first + len(choice_counts(space) or []))
    if is_kind(space, "Box"):
        return lambda numbers: point_in(space, numbers[own])
    start = getattr(space, "start", 0)
    if is_kind(space, "Discrete"):
        return lambda numbers: int(numbers[first]) + int(start)
    return lambda numbers: numbers[own].reshape(space.shape).astype(space.dtype) + start
