"""What the tests of runs and sweeps share."""

import csv
import errno
import math
import os
from pathlib import Path

import safetensors.torch
from stable_baselines3.common.callbacks import BaseCallback

from helpers import FIXTURES

# Two rollouts of one game: the least that has a checkpoint between its first and its last.
BRIEF = {"steps": 32, "n_steps": 16, "width": 8, "slot_width": 4}
BRIEF_FLAGS = [word for key, value in BRIEF.items() for word in (f"--{key}", value)]

OWN_CODE = """
import torch

import tsap_agents
import tsap_env


class Linear(tsap_agents.Network):
    def __init__(self, rules, scale=1):
        super().__init__(rules)
        self.scale = scale
        self.layer = torch.nn.Linear(tsap_env.observation_space(rules).shape[0], rules.num_actions + 1)

    def forward(self, inputs):
        outputs = self.layer(inputs.observations) * self.scale
        return outputs[:, 1:], outputs[:, 0]

    def losses(self, inputs, hidden):
        size, steps = (one.square().mean().expand(len(inputs)) for one in self.layer.parameters())
        return {"size": size, "steps": steps}


class Other(Linear):
    pass


def bonus(step):
    return 0.01 * (step.actions == 15)


def first_legal(observation, mask):
    return int(mask.argmax())
"""


def with_plain_showdowns(name):
    """The weights that the second release trained from a stored config, given --no-average-showdowns.

    It drew other cards for those averages, so with them its runs repeat in distribution only.
    """
    stored = safetensors.torch.load_file(FIXTURES / "release_2" / "plain_showdowns.safetensors")
    return {key.removeprefix(f"{name}/"): one for key, one in stored.items() if key.startswith(f"{name}/")}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def replace_in(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def save_with_semicolons(path):
    """As a spreadsheet does where numbers have a decimal comma."""
    lines = csv.reader(Path(path).read_text().splitlines())
    text = "".join(";".join(line).replace(".", ",") + "\r\n" for line in lines)
    Path(path).write_bytes(text.encode("utf-8-sig"))


def refuse_to_replace(monkeypatch, name, times=math.inf):
    """As Windows does while a program has the file open."""
    replace, refusals = os.replace, []

    def refusing(source, target):
        if Path(target).name == name and Path(target).exists() and len(refusals) < times:
            refusals.append(target)
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr("tsap_env._support.files._PAUSES", (0, 0, 0))
    return refusals


def skip_pictures(monkeypatch):
    """Drawing takes longer than a brief run trains."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


class Once(BaseCallback):
    """Does something once, at the start of the first rollout after so many steps."""

    def __init__(self, action, after=0):
        super().__init__()
        self.action, self.after = action, after

    def _on_rollout_start(self):
        if self.action and self.model.num_timesteps > self.after:
            action, self.action = self.action, None
            action()

    def _on_step(self):
        return True


class Refusing:
    """An executor for a sweep that must have nothing to do."""

    def submit(self, *_):
        raise AssertionError("a finished job was run again")
