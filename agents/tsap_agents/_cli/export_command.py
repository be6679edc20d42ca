"""`tsap export`."""

from typing import Any

from tsap_agents._cli.options import RULE_OPTIONS, TRUST_OPTIONS, Option, Settings, only, required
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
    # Torch loads slowly, and --help does without it.
    from tsap_agents._players.export import export
    from tsap_agents._players.loading import load

    name = required(settings, "agent", "tsap export champion --out agent.onnx")
    agent: Any = load(name, **only(settings, "network", *TRUST_OPTIONS, *RULE_OPTIONS))
    path = export(agent, settings.get("out", "agent.onnx"))
    print(printable(f"Wrote {path}, for {agent.rules.players} players"))
