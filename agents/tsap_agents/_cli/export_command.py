"""`tsap export`."""

from tsap_agents._cli.options import RULE_OPTIONS, TRUST_OPTIONS, Option, Settings, only, required
from tsap_agents._config.settings import rules_from
from tsap_agents._players.names import SHIPPED
from tsap_agents._support.shell import printable

OPTIONS = {
    "agent": f"{', '.join(SHIPPED)}, or the path of a run or checkpoint",
    "out": "a new file for the model (default: agent.onnx)",
    "network": Option("module:Class, for a run that was trained with a network of your own"),
    **TRUST_OPTIONS,
    **RULE_OPTIONS,
}


def run(settings: Settings) -> None:
    from tsap_agents._players.export import export  # Torch loads slowly, and --help does without it.

    agent, rules = required(settings, "agent", "tsap export champion --out agent.onnx"), rules_from(settings)
    path = export(agent, settings.get("out", "agent.onnx"), rules, **only(settings, "network"))
    print(printable(f"Wrote {path}, for {rules.players} players"))
