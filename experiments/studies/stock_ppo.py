"""The stock MaskablePPO that our trainer is measured beside, with tuned settings."""

from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

from tsap_agents import make_vec_env

GAMES, STEPS_EACH = 1_024, 64


def tuned_stock_ppo(steps: int) -> MaskablePPO:
    """It plays against `counter`, as it cannot play itself."""
    return MaskablePPO(
        "MlpPolicy",
        make_vec_env(min(GAMES, steps // STEPS_EACH)),
        learning_rate=LinearSchedule(3e-3, 0.0, 1.0),
        n_steps=STEPS_EACH,
        batch_size=min(4_096, steps // STEPS_EACH * STEPS_EACH),
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.02,
        seed=0,
    )
