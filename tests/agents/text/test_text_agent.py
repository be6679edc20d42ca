"""Language models as agents. The models here are scripts."""

import json
import re
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gymnasium
import pytest

from helpers import ENV_ID, ROOT
from tsap_agents import TextAgent, evaluate
from tsap_env import Game, Rules, text


def listed_moves(messages):
    return re.search(r"(?:Your moves|one of): (.*)\.$", messages[-1]["content"])[1].split(", ")


def last_move(messages):
    return f"Let me think.\n**{listed_moves(messages)[-1].upper()}**"


def outcome(result):
    return result.win_share, result.mean_score, result.call_rate


def test_it_plays_the_moves_that_it_names():
    agent, options = TextAgent(last_move), {"games": 12, "players": 3, "rounds": 2, "wrong_call_penalty": 13}
    twin = evaluate(lambda observation, mask: int(mask.nonzero()[0][-1]), "counter", **options)
    assert outcome(evaluate(agent, "counter", **options)) == outcome(twin)
    assert (len(agent.conversations), agent.retried, agent.replaced) == (12, 0, 0)
    system, *chat = agent.conversations[0].messages
    assert text.rules(players=3, rounds=2, wrong_call_penalty=13) in system["content"]
    assert [message["role"] for message in chat] == ["user", "assistant"] * len(agent.conversations[0].moves)


@pytest.mark.parametrize("memory", ["perfect", "none"])
def test_a_conversation_is_the_seats_prompts(memory):
    agent = TextAgent(lambda messages: listed_moves(messages)[0])
    game, prompts = Game(seed=2, memory=memory), []
    while not game.done:
        if game.player == 1:
            prompts.append(text.prompt(game, 1))
        game.step(game.ask(agent if game.player == 1 else "counter"))
    (conversation,) = agent.conversations
    assert len(prompts) > 3
    assert [message["content"] for message in conversation.messages[1::2]] == prompts


def test_a_bad_reply_is_asked_again():
    agent = TextAgent(
        lambda messages: last_move(messages) if "no legal move" in messages[-1]["content"] else "Hi"
    )
    evaluate(agent, "counter", games=4)
    assert agent.retried == agent.decisions > 0
    assert agent.replaced == 0


@pytest.mark.parametrize("answer", ["I like cats.", None])
def test_a_model_that_never_names_a_move_is_replaced_and_counted(answer):
    agents = [TextAgent(lambda messages: answer, threads=threads) for threads in (1, 3)]
    one, other = (evaluate(agent, "counter", games=6) for agent in agents)
    assert one == other
    assert agents[0].retried == 2 * agents[0].replaced == 2 * agents[0].decisions > 0
    conversation = agents[0].conversations[0]
    assert f'"{conversation.moves[0]}" was played for you' in conversation.messages[7]["content"]


def test_a_failure_of_the_model_is_not_hidden():
    def broken(messages):
        raise ValueError("no such model")

    with pytest.raises(ValueError, match="no such model"):
        evaluate(TextAgent(broken), "counter", games=2)


def test_games_are_asked_at_the_same_time():
    both_in, calls = threading.Barrier(2, timeout=30), iter(range(10**6))

    def waits_for_another_call(messages):
        if next(calls) < 2:
            both_in.wait()
        return last_move(messages)

    assert evaluate(TextAgent(waits_for_another_call, threads=2), "counter", games=4).games == 4


def test_it_can_meet_itself_and_save_its_conversations(tmp_path):
    agent = TextAgent(last_move)
    evaluate(agent, agent, games=4)
    agent.save(tmp_path / "chats.jsonl")
    saved = [json.loads(line) for line in (tmp_path / "chats.jsonl").read_text().splitlines()]
    assert [chat["messages"] for chat in saved] == [chat.messages for chat in agent.conversations]
    assert len(saved) == 8
    with pytest.raises(ValueError, match="already exists"):
        agent.save(tmp_path / "chats.jsonl")


def test_the_server_example_talks_to_a_mock(tmp_path, monkeypatch, capsys):
    requests = []

    class Mock(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body["model"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [{"message": {"content": last_move(body["messages"])}}]}).encode()
            )

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, out = f"http://127.0.0.1:{server.server_port}/v1", tmp_path / "chats.jsonl"
        options = ["--positions", "24", "--games", "2", "--threads", "2", "--out", str(out)]
        monkeypatch.setattr("sys.argv", ["example", url, "tiny", *options])
        monkeypatch.setenv("TSAP_API_KEY", "test-key")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            runpy.run_path(str(ROOT / "experiments/examples/language_model_server.py"), run_name="__main__")
        finally:
            server.shutdown()
    assert set(requests) == {("/v1/chat/completions", "Bearer test-key", "tiny")}
    assert f"{len(requests)} moves, 0 asked again, 0 replaced" in capsys.readouterr().out
    assert len(out.read_text().splitlines()) == 26


def test_games_and_environments_tell_it_their_rules():
    rules, agent = Rules(open_cards=True, wrong_call_penalty=13), TextAgent(last_move)
    gymnasium.make(ENV_ID, rules=rules, opponents=agent, seat=1).reset(seed=0)
    Game(rules).ask(agent)
    assert [text.rules(rules) in chat.messages[0]["content"] for chat in agent.conversations] == [True, True]
