from tsap_agents.networks._compiled.forward import WORKSPACE, Layers, Sizes, forward  # noqa: F401
