from tsap_agents.networks._compiled.dense import linear, linear_relu, pack_layer, padded  # noqa: F401
