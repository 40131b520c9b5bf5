"""Steps a share of an environment's copies. `protocol.hpp` describes what it is told."""

import contextlib
import ctypes.util
import json
import mmap
import os
import select
import socket
import struct
import time
import traceback
from typing import Any

import numpy as np
from rung_adapter import Adapter, BadInput
from rung_atari import AtariGroup, group_of
from rung_lookup import EnvContext, MissingPackage, UnknownId, make

MEMORY_DESCRIPTOR = 4
HEADER = struct.Struct("<II")
STEP = HEADER.pack(0, 0)
MOST_BUSY_WAIT_SECONDS = 0.004
MOST_POLL_MILLISECONDS = 20


def with_reals(fields: dict[str, Any]) -> Any:
    return float(fields["$real"]) if list(fields) == ["$real"] else fields


def traceback_of(error: Exception) -> str:
    """The error comes first, since a console shows only the start. rung's frames are left out."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("rung_"):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return "".join([f"{type(error).__name__}: {error}\n", *lines])


def context_of(
    env_config: dict[str, Any], copy: int, workers: int, copies_per_worker: int, offset: int
) -> EnvContext:
    """As in RLlib, workers count from 1, and 0 is the local one."""
    worker, place = divmod(offset + copy, copies_per_worker) if workers else (-1, offset + copy)
    return EnvContext(env_config).copy_with_overrides(
        worker_index=worker + 1, vector_index=place, num_workers=workers
    )


class Worker:
    def __init__(self) -> None:
        self.copies: dict[int, Adapter] = {}
        self.group: AtariGroup | None = None
        self.picture = b""

    def open(
        self, env: str, env_config: dict[str, Any], renders: bool, first: int, **layout: int
    ) -> Any:
        # MuJoCo fails on import if the library that it is told of is missing.
        if renders and not os.environ.get("DISPLAY") and ctypes.util.find_library("OSMesa"):
            os.environ.setdefault("MUJOCO_GL", "osmesa")
        self.env, self.env_config, self.renders, self.layout = env, env_config, renders, layout
        self.first, self.description = self.make(first)
        return self.description

    def make(self, copy: int) -> tuple[Adapter, dict[str, Any]]:
        return make(self.env, context_of(self.env_config, copy, **self.layout), self.renders)

    def share(self, first: int, count: int, columns: dict[str, Any]) -> None:
        memory = mmap.mmap(MEMORY_DESCRIPTOR, 0)
        self.due, self.actions, self.outcomes, self.observations = (
            np.ndarray(buffer=memory, **columns[name])
            for name in ("due", "actions", "outcomes", "observations")
        )
        self.copies[first] = self.first
        for copy in range(first + 1, first + count):
            self.copies[copy], description = self.make(copy)
            if description != self.description:
                raise BadInput("its copies must have the same spaces")
        self.own = slice(first, first + count)
        self.group = group_of(list(self.copies.values()), self.observations[self.own])

    def observe(self, copy: int, observation: Any) -> None:
        # NumPy would spread a single number over the whole row.
        if observation.size != self.observations.shape[1]:
            raise BadInput(
                f"an observation has {observation.size} numbers, but its space has "
                f"{self.observations.shape[1]}"
            )
        self.observations[copy] = observation

    def reset(self, copy: int, seed: int) -> None:
        self.observe(copy, self.copies[copy].reset(seed))

    def step(self) -> None:
        if self.group and 0 not in self.due[self.own].tobytes():
            self.outcomes[self.own] = self.group.step(self.actions[self.own, 0].tolist())
            return
        for copy, env in self.copies.items():
            if self.due[copy]:
                observation, *outcome = env.step(self.actions[copy])
                self.observe(copy, observation)
                self.outcomes[copy] = outcome

    def save(self, copy: int) -> Any:
        return self.copies[copy].save()

    def restore(self, copy: int, state: Any) -> None:
        self.copies[copy].restore(state)

    def render(self, copy: int) -> list[int]:
        frame = self.copies[copy].render()
        if np.ndim(frame) not in (2, 3):
            return [0, 0, 0]
        frame = np.asarray(frame)
        if frame.dtype.kind == "f" and frame.max(initial=0) <= 1:
            frame = 255 * frame
        frame = np.atleast_3d(frame.astype(np.uint8))[:, :, :3]
        self.picture = frame.tobytes()
        return list(frame.shape)

    def answer(self, request: bytes) -> bytes:
        try:
            if not request:
                self.step()
                return STEP
            arguments = json.loads(request, object_hook=with_reals)
            reply = {"value": getattr(self, arguments.pop("call"))(**arguments)}
        except MissingPackage as error:
            reply = {"missing": str(error)}
        except UnknownId as error:
            reply = {"unknown": str(error)}
        except BadInput as error:
            reply = {"refused": str(error)}
        except Exception as error:
            reply = {"failed": traceback_of(error)}
        text = json.dumps(reply).encode()
        picture, self.picture = self.picture, b""
        return HEADER.pack(len(text), len(picture)) + text + picture


def await_request(requests: Any, busy_seconds: float) -> None:
    """A virtual CPU that has slept, however briefly, is slower for milliseconds afterwards."""
    deadline = time.monotonic() + busy_seconds
    while not requests.poll(0):
        if time.monotonic() >= deadline:
            # Unlike `recv`, this is not woken when the trial reads the answer.
            requests.poll(MOST_POLL_MILLISECONDS)
            return
        os.sched_yield()


def serve(channel: socket.socket) -> None:
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    # A woken worker must not preempt the trial before the trial has asked the other workers.
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    requests = select.poll()
    requests.register(channel, select.POLLIN)
    worker = Worker()
    incoming = os.fdopen(channel.fileno(), "rb", closefd=False)
    while header := incoming.read(HEADER.size):
        began = time.monotonic()
        channel.sendall(worker.answer(incoming.read(HEADER.unpack(header)[0])))
        await_request(requests, min(time.monotonic() - began, MOST_BUSY_WAIT_SECONDS))
    for copy in worker.copies.values():
        if hasattr(copy.env, "close"):
            copy.env.close()
