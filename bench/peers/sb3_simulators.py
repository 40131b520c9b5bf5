"""Stable-Baselines3's PPO with its zoo's settings for Ant or Pong, as one line of JSON.

Only `learn` is timed, with the shortcuts of sb3_training.py. Ant does without state-dependent
exploration, which rung does not have and which only adds work.
"""

import argparse
import importlib
import json
import time
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common import env_util, vec_env


def make_model(task: str, has_processes: bool) -> Any:
    hosting = {
        "seed": 0,
        "env_kwargs": {"disable_env_checker": True},
        "vec_env_cls": vec_env.SubprocVecEnv if has_processes else vec_env.DummyVecEnv,
        "vec_env_kwargs": {"start_method": "fork"} if has_processes else {},
    }
    adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    if task == "ant":
        importlib.import_module("pybullet_envs_gymnasium")
        return PPO(
            "MlpPolicy",
            vec_env.VecNormalize(env_util.make_vec_env("AntBulletEnv-v0", 16, **hosting)),
            n_steps=512,
            batch_size=128,
            n_epochs=20,
            gae_lambda=0.9,
            learning_rate=3e-5,
            clip_range=0.4,
            policy_kwargs=adam
            | {"log_std_init": -1, "activation_fn": torch.nn.ReLU, "net_arch": [256, 256]},
            seed=0,
            device="cpu",
        )
    importlib.import_module("ale_py")
    return PPO(
        "CnnPolicy",
        vec_env.VecFrameStack(env_util.make_atari_env("PongNoFrameskip-v4", 8, **hosting), 4),
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        ent_coef=0.01,
        learning_rate=2.5e-4,
        clip_range=0.1,
        policy_kwargs=adam,
        seed=0,
        device="cpu",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["ant", "pong"])
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--processes", action="store_true", help="one for each environment")
    args = parser.parse_args()

    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)
    model = make_model(args.task, args.processes)
    torch.set_num_threads(args.threads)

    start = time.monotonic()
    model.learn(args.steps, log_interval=None)
    seconds = time.monotonic() - start
    model.env.close()
    print(json.dumps({"steps_per_s": model.num_timesteps / seconds}))


if __name__ == "__main__":
    main()
