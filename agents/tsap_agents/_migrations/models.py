"""`SelfPlayPPO` and its policy, as earlier releases pickled them.

Their classes import this module, so it takes them as `Any`.
"""

from typing import Any

from tsap_agents._migrations.checkpoints import Shape
from tsap_agents.networks._slot_network import SlotNetwork
from tsap_env import Rules

# The games that were under way, and what went with them.
_DROPPED = (
    *("_tables", "_rollouts", "_states", "_dtype"),
    *("_collectors", "_played", "_shaped_reward", "_next_opponents", "_in_bfloat16"),
    *("_learner", "_hooks", "_seed_in_play", "_episodes", "_warned", "_scheduled_rate"),
)


def upgrade_pickled_model(model: Any) -> None:
    """Give a model of versions 1 to 3 a trainer, with the objective and the hooks that it had."""
    old = {name: vars(model).pop(name, None) for name in _DROPPED}
    vars(model).setdefault("_scheduled_ent_coef", model.ent_coef)
    model.rollout_buffer = None
    model._make_trainer()
    if old["_learner"] is not None:
        vars(model._learner).update(old["_hooks"], objective=old["_learner"].objective)


def network_options(shape: tuple[int, ...] = ()) -> dict[str, Any]:
    """The options for a policy's keywords of version 1, which described the network by its `shape`."""
    return Shape(*shape).options() if shape else {}


def upgrade_pickled_policy(state: dict[str, Any]) -> dict[str, Any]:
    if "_shape" not in state:
        return state
    network = {"_kind": SlotNetwork, "_options": state["_shape"].options(), "_muon_scale": None}
    return state | network | {"_rules": Rules(players=state["_players"])}
