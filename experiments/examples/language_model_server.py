"""A model behind an OpenAI-compatible server takes the quiz and plays some games.

    python experiments/examples/language_model_server.py http://localhost:8000/v1 MODEL --out chats.jsonl

If the server needs a key, put it in the environment variable TSAP_API_KEY.
"""

import argparse
import json
import os
import urllib.request
from pathlib import Path

import tsap_agents


class ServedModel:
    """A chat model on a server, as a `reply` function. Several threads may call it at once."""

    def __init__(self, url: str, name: str) -> None:
        self._url, self._name = f"{url.rstrip('/')}/chat/completions", name

    def __call__(self, messages: list[dict[str, str]]) -> str:
        body = json.dumps({"model": self._name, "messages": messages}).encode()
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        if key := os.environ.get("TSAP_API_KEY"):
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with urllib.request.urlopen(request, timeout=600) as response:
            return json.load(response)["choices"][0]["message"]["content"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Test a language model on an OpenAI-compatible server.")
    parser.add_argument("url", help="the server's address, up to and including /v1")
    parser.add_argument("model", help="the model's name on that server")
    parser.add_argument("--positions", type=int, help="how many of the quiz's to answer (default: all)")
    parser.add_argument("--games", type=int, default=20, help="how many to play against counter")
    parser.add_argument("--threads", type=int, default=8, help="how many requests run at the same time")
    parser.add_argument("--out", type=Path, help="a new file for the conversations")
    arguments = parser.parse_args()
    if arguments.out and arguments.out.exists():
        parser.error(f"{arguments.out} already exists")

    agent = tsap_agents.TextAgent(ServedModel(arguments.url, arguments.model), threads=arguments.threads)
    try:
        print(tsap_agents.quiz(agent, positions=arguments.positions), flush=True)
        print(tsap_agents.evaluate(agent, "counter", games=arguments.games))
    finally:
        print(f"{agent.decisions} moves, {agent.retried} asked again, {agent.replaced} replaced")
        if arguments.out and agent.decisions:
            agent.save(arguments.out)


if __name__ == "__main__":
    main()
