"""`tsap serve`, without a browser."""

import json
import random
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

import tsap_agents
from helpers import CALL, DRAW, FIXTURES, ROOT, VARIANTS, finished, wander
from leaks import check_no_leak
from tsap_agents._players.names import locate
from tsap_agents._web import api, games
from tsap_agents._web.api import MAX_REQUEST_BYTES, Api
from tsap_agents._web.offer import Offer
from tsap_agents._web.server import listen, make_app
from tsap_agents._web.timeline import Timeline
from tsap_env import Game, Record, text
from tsap_env._support import jit

STATIC = Path(tsap_agents.__file__).parent / "_web" / "static"
RECORD = FIXTURES / "playthroughs" / "two_players.json"


def serve(*runs):
    return make_app(Api(Offer(runs), seed=5)).test_client()


@pytest.fixture
def client():
    return serve()


def deal(client, names=("counter",), **more):
    ids = {agent["name"]: agent["id"] for agent in client.get("/api/offer").json["agents"]}
    return (
        "/api/games/" + client.post("/api/games", json={"agents": [ids[n] for n in names], **more}).json["id"]
    )


def play_out(client, game):
    """The bodies of all the responses to a person who plays at random."""
    chance, responses = random.Random(0), [client.get(game)]
    while not (state := responses[-1].json)["is_over"]:
        move = {"action": chance.choice([one["action"] for one in state["moves"]]), "step": state["step"]}
        responses.append(client.post(f"{game}/moves", json=move))
    return [response.text for response in responses]


@pytest.mark.parametrize("rules", VARIANTS)
def test_frames_follow_the_game(rules):
    kinds = set()
    for seed in range(6):
        game = Game(rules, seed)
        referee, seat = Timeline(game, None), Timeline(game, 1)
        for _ in wander(game, seed, call_chance=0.03):
            referee.follow()
            seat.follow()
            board = referee.frames[-1]["board"]
            assert (board["cards"], board["held"]) == ([list(hand) for hand in game.hands], game.held)
            assert (board["deck"], board["discards"]) == (len(game.deck), list(game.discards[-2:]))
            assert board["turn"] == seat.board.turn == game.view(1).turn
            assert seat.board.cards == [list(hand) for hand in game.view(1).cards]
        referee.follow()
        board = referee.frames[-1]["board"]
        assert (board["totals"], board["wins"], board["deck"]) == (
            [*game.totals],
            [*game.wins],
            len(game.deck),
        )
        assert board["winners"] == [seat for seat, share in enumerate(game.win_shares) if share]
        kinds |= {frame["event"]["kind"] for frame in referee.frames}
    assert {"deal", "draw", "keep", "take", "show", "replace", "score", "win"} <= kinds


@pytest.mark.parametrize(
    ("rivals", "seat", "rules"),
    [(1, 0, {}), (2, 1, {"open_cards": True, "rounds": 3}), (5, 5, {"target_wins": 2})],
)
def test_a_person_gets_no_unseen_card_and_no_seed(client, rivals, seat, rules):
    game = deal(client, ["counter"] * rivals, seat=seat, rules=rules)
    for part in "record", "positions", "positions?seat=0", "review?seat=0&round=0":
        assert client.get(f"{game}/{part}").json["code"] == "playing"
    responses = [client.get(f"{game}/hint").text, *play_out(client, game)]
    record = Record.from_json(client.get(f"{game}/record").text)
    assert record.replay().done
    assert check_no_leak(responses, record, seat) > len(record.actions)


def test_the_leak_check_notices_a_leak(client, monkeypatch):
    monkeypatch.setattr(games, "Timeline", lambda game, _: Timeline(game, None))
    game = deal(client, seat=0)
    responses = play_out(client, game)
    with pytest.raises(AssertionError):
        check_no_leak(responses, Record.from_json(client.get(f"{game}/record").text), 0)


def test_agents_sit_clockwise_from_the_person(client):
    seats = client.get(deal(client, ["counter", "hasty", "random"], seat=2)).json["game"]["seats"]
    assert [seat["agent"] for seat in seats] == ["hasty", "random", None, "counter"]
    assert [seat["name"]["en"] for seat in seats] == ["Dymka", "Murka", "You", "Ryzhik"]


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("/api/games", b"{", 400, "not JSON"),
        ("/api/games", b"[" * 100_000, 400, "not JSON"),
        ("/api/games", [], 400, "JSON object"),
        ("/api/games", {"agents": ["champion"], "seat": 0}, 400, "agent's id"),
        ("/api/games", {"agents": [str(locate("champion"))], "seat": 0}, 400, "agent's id"),
        ("/api/games", {"agents": [-1], "seat": 0}, 400, "agent's id"),
        ("/api/games", {"agents": [0] * 6, "seat": 0}, 400, "players"),
        ("/api/games", {"agents": [0], "seat": 2}, 400, "seat"),
        ("/api/games", {"agents": [0], "seat": 0, "seed": 1}, 400, "unknown field 'seed'"),
        ("/api/games", {"agents": [0, 0], "rules": {"rounds": 21}}, 400, "from 1 to 20"),
        ("/api/games", {"agents": [0, 0], "rules": {"open_cards": "no"}}, 400, "open_cards"),
        ("/api/records", b"\xff\x00\x01", 400, "not the record"),
        ("/api/records", b" " * (MAX_REQUEST_BYTES + 1), 413, "256 KiB"),
        ("GAME/moves", {"action": CALL, "step": 0}, 400, "illegal"),
        ("GAME/moves", {"action": True, "step": 0}, 400, "action"),
        ("GAME/moves", {"action": DRAW}, 400, "step"),
        ("GAME/moves", {"action": DRAW, "step": 3}, 409, "step 0"),
        ("/api/games/other/moves", {}, 404, "no such game"),
        ("/api/nothing", {}, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_explained_and_harms_no_game(client, path, body, status, says):
    game = deal(client, seat=0)
    before = client.get(game).json
    response = client.post(
        path.replace("GAME", game), data=body if isinstance(body, bytes) else json.dumps(body)
    )
    assert (response.status_code, says in response.json["error"]) == (status, True)
    assert client.get(game).json == before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8642", "Origin": "http://127.0.0.1:8642", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:8642", "Origin": "http://localhost.other.example:8642"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8642", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers, status):
    game = deal(client, seat=0)
    assert client.get(game, headers=headers).status_code == status
    assert client.post(f"{game}/leave", headers=headers).status_code == status
    assert client.get(game).json["is_over"] == (status == 200)


def test_open_games_are_limited_and_one_in_play_goes_last(client):
    playing, oldest, *others = [deal(client, seat=0), *(deal(client, ["hasty"] * 2) for _ in range(32))]
    assert [client.get(f"{game}/record").status_code for game in (playing, oldest, *others)] == [403, 404] + [
        200
    ] * 31


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_record_opens_as_people_save_it(client, encoding):
    opened = client.post("/api/records", data=RECORD.read_text().replace("\n", "\r\n").encode(encoding))
    assert Record.from_json(client.get(f"/api/games/{opened.json['id']}/record").text) == Record.load(RECORD)


def test_a_long_record_is_refused_with_the_limit(client, monkeypatch):
    monkeypatch.setattr(api, "MAX_RECORD_ACTIONS", 3)
    refusal = client.post("/api/records", data=RECORD.read_text()).json
    assert ("at most 3 actions" in refusal["error"], "не больше 3" in refusal["ru"]) == (True, True)


def test_the_longest_match_on_offer_is_finished_and_reopens(client):
    game = deal(client, ["counter"] * 6, rules={"target_wins": 10, "earliest_call": 16})
    text = client.get(f"{game}/record").text
    record = Record.from_json(text)
    assert (max(record.replay().wins), len(record.actions) > 3_000) == (10, True)
    assert client.post("/api/records", data=text).status_code == 200


@pytest.mark.parametrize(
    ("size", "status"), [(MAX_REQUEST_BYTES, 200), (MAX_REQUEST_BYTES + 1, 413), (2**19, 413)]
)
def test_a_body_that_comes_in_chunks_has_the_same_limit(client, size, status):
    chunked = {
        "wsgi.input_terminated": True,
        "HTTP_TRANSFER_ENCODING": "chunked",
    }  # As the server passes it on.
    body = RECORD.read_bytes().ljust(size)
    assert client.post("/api/records", data=body, environ_overrides=chunked).status_code == status


def test_a_record_from_the_terminal_shows_what_the_person_saw(client, tsap):
    tsap(
        "play", "counter", "--seat", 1, "--seed", 3, "--no-review", "--out", "game.json", typed="1\n2\n" * 99
    )
    game = "/api/games/" + client.post("/api/records", data=Path("game.json").read_bytes()).json["id"]
    show = client.get(f"{game}/positions?seat=1").json
    assert [(seat["name"]["en"], seat["agent"]) for seat in show["game"]["seats"]] == [
        ("Ryzhik", "counter"),
        ("You", None),
    ]
    thoughts = [position["thoughts"] for position in show["positions"] if position["thoughts"]]
    assert all(one["remembered"] and not one["forgotten"] for one in thoughts)
    assert (len(thoughts) > 1, show["other_rules"]) == (True, [])
    assert json.loads(client.get(f"{game}/record").text) == json.loads(Path("game.json").read_text())


@pytest.mark.parametrize(
    "table",
    [None, {}, {"you": 2, "agents": [None] * 2}, {"you": 0, "agents": [None]}, {"you": 0, "agents": [1, 2]}],
)
def test_a_records_table_must_fit_its_players(client, table):
    refusal = client.post("/api/records", json=json.loads(RECORD.read_text()) | {"table": table}).json
    assert (refusal["code"], '"table"' in refusal["error"]) == ("record", True)


def test_every_built_in_agent_has_a_name_in_both_languages(client):
    phrases = client.get("/static/phrases.json").json
    assert all(f"agent.{name}" in phrases for name in Offer().names)


def test_a_chance_is_always_that_of_the_game_and_says_whose_it_is(client):
    def first_thoughts(game, query=""):
        return client.get(f"{game}/positions?seat=0{query}").json["positions"][0]["thoughts"]

    single, match = (deal(client, ["champion-v1", "hasty"], rules={"rounds": rounds}) for rounds in (1, 2))
    assert [first_thoughts(game)["chance_by"] for game in (single, match)] == ["champion-v1", "champion"]
    assert first_thoughts(match)["moves_by"] == "champion-v1"
    is_the_champions = [
        first_thoughts(one)["chance"] == first_thoughts(one, "&adviser=0")["chance"]
        for one in (single, match)
    ]
    assert is_the_champions == [False, True]


def test_watching_shows_each_mind_as_it_played(client):
    game = deal(client, ["recurrent", "counter"], rules={"rounds": 2}, memory="none")
    show, record = client.get(f"{game}/positions").json, Record.from_json(client.get(f"{game}/record").text)
    decisions = [position for position in show["positions"] if position["mover"] is not None]
    assert [position["action"] for position in decisions] == list(record.actions)
    assert len(show["positions"]) == len(decisions) + 3  # Each round's showdown, and the result.
    for position in decisions:
        thoughts = position["thoughts"]
        assert thoughts["adviser"] == [None, "champion"][position["mover"]]
        if position["mover"] == 0:
            assert (
                max(thoughts["moves"], key=lambda move: move["probability"])["action"] == position["action"]
            )
    first, second = (position["thoughts"] for position in decisions[:2])
    assert first["remembered"] == second["forgotten"] == [[0, 0], [0, 3]]
    assert "champion" in show["other_rules"]


def test_a_seats_view_hides_the_others_cards_and_thoughts(client):
    record = Record.of(finished(Game(seed=987_654_321, players=3)))
    game = "/api/games/" + client.post("/api/records", data=record.to_json()).json["id"]
    show = client.get(f"{game}/positions?seat=1").json
    assert check_no_leak([json.dumps({"frames": show["frames"]})], record, 1)
    assert {position["mover"] for position in show["positions"] if position["thoughts"]} == {1}
    for query in "seat=3", "seat=x", "adviser=99":
        assert client.get(f"{game}/positions?{query}").status_code == 400


def test_named_runs_are_offered_and_a_missing_one_stops_the_start(tmp_path, tsap):
    run = tmp_path / "counter"
    run.mkdir()
    for suffix in ".safetensors", ".json":
        shutil.copy(locate("champion-v1").with_suffix(suffix), run / f"model{suffix}")
    client = serve(str(run))
    assert client.get("/api/offer").json["agents"][1] == {"id": 1, "name": str(run)}
    assert client.get(deal(client, [str(run), "counter"]) + "/positions").json["positions"][0]["thoughts"]
    assert "no run or checkpoint" in tsap("serve", "runs/lost", "--port", 0)[2]


def test_a_small_deck_offers_only_the_tables_that_it_fills_and_a_solution_is_watched():
    solution = FIXTURES / "solution_v1.npz"
    offer = Offer([str(solution)], tsap_agents.Solution.load(solution).rules)
    client = make_app(Api(offer, seed=5)).test_client()
    assert client.get("/api/offer").json["players"] == [2]
    show = client.get(deal(client, [solution.name] * 2) + "/positions").json
    assert (show["positions"][0]["thoughts"]["moves_by"], 1 in show["advisers"]) == ("champion", False)


def test_a_search_with_a_weak_memory_is_refused_for_that_reason(client):
    agents = [agent["id"] for agent in client.get("/api/offer").json["agents"] if "-search" in agent["name"]]
    refusal = client.post("/api/games", json={"agents": agents * 2, "memory": "none"}).json
    assert ("perfect memory" in refusal["error"], "идеальной памятью" in refusal["ru"]) == (True, True)


def test_a_reason_that_has_no_russian_is_still_given(client):
    refusal = client.post("/api/records", json=json.loads(RECORD.read_text()) | {"rules": {"bet": 1}}).json
    assert re.match("файл записи повреждён.*'bet'", refusal["ru"])


def test_a_taken_port_and_a_missing_extra_each_get_one_line(tsap, monkeypatch):
    with listen(0) as taken:
        host, port = taken.getsockname()
        assert (host, taken.family) == ("127.0.0.1", socket.AF_INET)
        code, _, said = tsap("serve", "--port", port)
    assert (code, said.count("\n"), f"port {port} is taken" in said) == (2, 1, True)
    monkeypatch.setitem(sys.modules, "flask", None)
    code, _, said = tsap("serve")
    assert (code, said.count("\n"), "tsap-env[web]" in said) == (2, 1, True)


@pytest.mark.slow
def test_the_start_tells_the_address_and_any_compilation(tsap, monkeypatch):
    def compile_then_stop(_):
        jit.on_compiling()
        raise KeyboardInterrupt

    monkeypatch.setattr("werkzeug.serving.BaseWSGIServer.serve_forever", compile_then_stop)
    code, out, _ = tsap("serve", "--port", 0)
    assert code == 0
    assert re.search(r"http://127.0.0.1:\d+/.*\nCompiling", out)


def test_the_page_is_sent_every_phrase_that_it_uses(client):
    used = {
        key for path in STATIC.rglob("*.js") for key in re.findall(r'\bt\("(.+?)"', path.read_text("utf-8"))
    }
    assert len(used) > 40
    assert used <= client.get("/static/phrases.json").json.keys()


def test_the_server_states_its_own_types(client, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_, **__: ("text/plain", None))
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
    for path in STATIC.rglob("*.*"):
        with client.get(f"/static/{path.relative_to(STATIC).as_posix()}") as response:
            assert (response.mimetype, response.data) == (types[path.suffix], path.read_bytes())


def test_a_table_may_have_a_late_call(client):
    game = deal(client, seat=0, rules={"earliest_call": 3})
    states = list(map(json.loads, play_out(client, game)))
    first = next(state for state in states if CALL in [move["action"] for move in state["moves"]])
    assert Record.from_json(client.get(f"{game}/record").text).replay(first["step"]).view(0).turn == 2


TYPED = "Players: 3\nвы: начинает\nвы: видно 9 2\nстопка 0\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_a_transcript_opens_as_people_save_it(client, encoding):
    opened = client.post("/api/advice/open", data=TYPED.replace("\n", "\r\n").encode(encoding))
    assert opened.json == {"transcript": TYPED}


@pytest.mark.parametrize(
    ("route", "body", "says"),
    [
        ("new", {"players": 7}, "players must be"),
        ("new", {"players": 2, "rules": {"rounds": 21}}, "rounds must be"),
        ("question", {"transcript": [], "language": "en"}, "transcript must be text"),
        ("question", {"transcript": TYPED, "language": "de"}, "language"),
        ("enter", {"transcript": TYPED, "language": "en", "answer": "call"}, "do not allow"),
        ("moves", {"transcript": "you: first", "language": "en"}, "no move to advise on"),
    ],
)
def test_a_bad_request_for_advice_is_explained(client, route, body, says):
    response = client.post(f"/api/advice/{route}", json=body)
    assert (response.status_code, says in response.json["error"]) == (400, True)


@pytest.mark.parametrize("rules", VARIANTS)
def test_the_advice_screens_table_is_the_one_that_its_seat_has_seen(client, rules):
    """The game behind it has made-up cards in the places that the seat has not seen."""
    game = Game(rules, 3)
    seen = Timeline(game, 1)
    for step, _ in enumerate(wander(game, 3, call_chance=0.2)):
        seen.follow()
        if step % 10 == 0 and step < 50:
            body = {"transcript": text.transcript(game, 1), "language": "en"}
            board = client.post("/api/advice/question", json=body).json["board"]
            for part in "cards", "discards", "deck", "held", "caller", "totals", "round":
                assert board[part] == getattr(seen.board, part)


def test_a_picture_is_refused_as_a_transcript_in_both_languages(client):
    refusal = client.post("/api/advice/open", data=(ROOT / "docs/data/table.png").read_bytes()[:5000]).json
    assert refusal["code"] == "record"
    assert re.match("[а-я]", refusal["ru"])
