"""The `tsap` command. Each name in `COMMANDS` has a module NAME_command with `OPTIONS` and `run`."""

COMMANDS = {
    "train": "train a PPO agent, or resume a run",
    "eval": "measure an agent against the baselines or a named opponent",
    "compare": "measure two agents, or two groups of runs, on the same deals",
    "tournament": "play all pairs of some agents, and rate them",
    "exploit": "measure how beatable an agent is, with a trained response and with a search",
    "quiz": "score an agent on a fixed set of decisions",
    "sweep": "train and evaluate a grid of settings and seeds",
    "benchmark": "score how well a network remembers",
    "plot": "draw the learning curves of runs or of a sweep",
    "export": "write a trained agent as an ONNX model",
    "solve": "find an equilibrium of a small game, or an agent's exact exploitability",
    "play": "play in the terminal",
    "advise": "get advice in a game with real cards",
    "serve": "play, watch and review in the browser",
    "review": "grade one seat's decisions in a game record",
    "replay": "show a game record in words or as a GIF",
}
