"""The tree of a small game, exact exploitability, and equilibria."""

import csv
import importlib
import itertools
import json
import zlib
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import tsap_agents
from helpers import FIXTURES, PEEK, ROOT, SWAP, TAKE_TWO, random_legal
from tsap_agents import Solution, exploitability, small_game, solve
from tsap_env import Batch, Column, Event, Game, GameTree, Rules, bots
from tsap_env._tree.sequence_form import sequence_form
from tsap_env._tree.size import estimate_histories


def rules_of(copies, **fields):
    return Rules(deck=[copies.get(card, 0) for card in range(13)], **{"max_turns": 1} | fields)


SMALL = rules_of({0: 8, 9: 2})


def first_seats_share(tree, first, second):
    return 0.5 + tree.plan(first, 0) @ tree.payoffs[0] @ tree.plan(second, 1)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TSAP_CACHE_DIR", str(tmp_path))
    return tmp_path / "trees"


@pytest.fixture(scope="module")
def solution():
    return solve(SMALL, target=1e-6, progress=False)


def test_the_best_responses_to_threshold_are_those_found_by_brute_force(tsap):
    code, out, _ = tsap(
        "solve", "threshold", "--deck", "8,0,0,0,0,0,0,0,0,4,0,0,0", "--max-turns", 1, "--json"
    )
    (row,) = json.loads(out)
    assert code == 0 and row["best_responses"] == pytest.approx([0.661616, 0.469697], abs=5e-7)
    figure = exploitability("threshold", rules_of({0: 8, 9: 4}))
    assert type(figure) is float and figure == row["exploitability"] == pytest.approx(0.065657, abs=5e-7)


@pytest.mark.parametrize("special", [SWAP, PEEK, TAKE_TWO])
def test_the_chances_are_those_of_every_order_of_the_deck(special):
    """The deck is too long to be reshuffled, and a special that is put back can still be drawn."""
    zeros = 15 if special == TAKE_TWO else 11
    rules = rules_of({0: zeros, 9: 1, special: 1})
    agents, shares = [bots.make(name, rules) for name in ("counter", "threshold")], []
    for places in itertools.permutations(range(zeros + 2), 2):
        cards = dict(zip(places, (9, special), strict=True))
        game = Game(rules, stack=[cards.get(place, 0) for place in range(zeros + 2)])
        while (seat := game.player) is not None:
            game.step(agents[seat].act(game.observe(seat)[None], game.action_mask(seat)[None])[0])
        shares.append(game.win_shares[0])
    assert first_seats_share(GameTree(rules), *agents) == pytest.approx(np.mean(shares), abs=1e-12)


@pytest.mark.parametrize(
    "rules",
    [rules_of({0: 9, 9: 1, SWAP: 1}), rules_of({0: 8, 9: 2}, open_cards=True, wrong_call_penalty=5)],
    ids=["special", "open"],
)
def test_the_tree_agrees_with_play_on_decks_that_reshuffle(rules):
    tree, batch = GameTree(rules), Batch(rules, 100_000, autoreset=False)
    batch.play("random")
    shares = batch.scores.win_shares[:, 0]
    error = shares.std() / len(shares) ** 0.5
    assert first_seats_share(tree, "random", "random") == pytest.approx(shares.mean(), abs=4 * error)
    assert estimate_histories(rules) == pytest.approx(tree.histories, rel=0.1)


def test_an_agent_is_shown_in_the_tree_what_it_is_shown_in_play():
    rules, shown = rules_of({0: 9, 9: 1, SWAP: 1}), {}

    def assess(observations, masks, histories):
        for key, observation, mask in zip(GameTree.keys(histories), observations, masks, strict=True):
            view = observation.tobytes() + mask.tobytes()
            assert shown.setdefault(key, view) == view
        return SimpleNamespace(probabilities=masks / masks.sum(axis=1, keepdims=True))

    tree, spy = GameTree(rules), SimpleNamespace(act=assess, assess=assess, sample=True)
    for seat in 0, 1:
        assert np.allclose(tree.plan(spy, seat), tree.plan("random", seat))
    keys = {key for sets in tree.information_sets for key in sets.keys}
    assert set(shown) == keys
    batch, generator = Batch(rules, 1000, seed=1, history=True), np.random.default_rng(0)
    for _ in range(30):
        assess(batch.observations, batch.masks, batch.histories)
        batch.step(random_legal(batch.masks, generator))
    assert set(shown) == keys


class Shaky:
    """Plays as `threshold` with probability 1 - `noise`, and otherwise at random."""

    def __init__(self, noise):
        self.noise, self.bot, self.generator = noise, bots.make("threshold", SMALL), np.random.default_rng(0)

    def odds(self, observations, masks):
        chosen = np.eye(masks.shape[1])[self.bot.act(observations, masks)]
        return (1 - self.noise) * chosen + self.noise * masks / masks.sum(axis=1, keepdims=True)

    def act(self, observations, masks):
        odds = self.odds(observations, masks)
        return (odds / self.generator.exponential(size=odds.shape)).argmax(axis=1)


class Assessable(Shaky):
    def assess(self, observations, masks):
        return SimpleNamespace(probabilities=self.odds(observations, masks))


class Likeliest(Assessable):
    def act(self, observations, masks):
        return self.odds(observations, masks).argmax(axis=1)


def test_an_agent_is_read_through_assess_only_if_it_samples():
    threshold, uniform = (exploitability(name, SMALL) for name in ("threshold", "random"))
    assert exploitability(Assessable(1.0), SMALL) == pytest.approx(uniform, abs=1e-12)
    assert threshold + 0.01 < exploitability(Assessable(0.5), SMALL) < uniform - 0.01
    assert exploitability(Likeliest(0.5), SMALL) == threshold


@pytest.mark.filterwarnings("ignore:.*was trained for")
def test_a_sampled_network_has_the_exact_share_that_it_takes_in_play():
    agent = tsap_agents.load(FIXTURES / "checkpoint_v1" / "feedforward.safetensors", SMALL, sample=True)
    likeliest = tsap_agents.load(FIXTURES / "checkpoint_v1" / "feedforward.safetensors", SMALL)
    batch, tree = Batch(SMALL, 20_000, opponents="counter", seat=0, autoreset=False), GameTree(SMALL)
    batch.play(agent)
    shares = batch.scores.win_shares[:, 0]
    error = shares.std() / len(shares) ** 0.5
    assert first_seats_share(tree, agent, "counter") == pytest.approx(shares.mean(), abs=4 * error)
    assert set(tree.plan(likeliest, 0)) == {0, 1} and len(set(tree.plan(agent, 0))) > 100


class Hashing:
    """Its every choice depends on all that it has been shown in the game."""

    recurrent = True

    def __init__(self):
        self.digests = {}

    def act(self, observations, masks, ids, starts):
        actions = []
        for observation, mask, name, start in zip(observations, masks, ids, starts, strict=True):
            self.digests[name] = zlib.crc32(observation, 0 if start else self.digests[name])
            actions.append(np.flatnonzero(mask)[self.digests[name] % mask.sum()])
        return np.array(actions)


@pytest.mark.filterwarnings("ignore:.*was trained for")
@pytest.mark.parametrize(
    ("agent", "memory"),
    [(Hashing, "perfect"), (Hashing, "none"), (Hashing, "forget:1"), ("recurrent", "none")],
)
def test_a_recurrent_agent_has_the_share_that_it_takes_in_every_order_of_the_deck(agent, memory):
    rules, shares = rules_of({0: 12, 9: 2}, max_turns=2, earliest_call=2), []
    agent = tsap_agents.load(agent, rules) if isinstance(agent, str) else agent()
    for nines in itertools.combinations(range(14), 2):
        game = Game(rules, memory=memory, stack=[9 * (place in nines) for place in range(14)])
        started = set()
        while (seat := game.player) is not None:
            starts = np.array([seat not in started])
            started.add(seat)
            seen = game.observe(seat)[None], game.action_mask(seat)[None]
            game.step(agent.act(*seen, np.array([seat]), starts)[0])
        shares.append(game.win_shares[0])
    tree = GameTree(rules)
    lead = tree.plan(agent, 0, memory) @ tree.payoffs[0] @ tree.plan(agent, 1, memory)
    assert 0.5 + lead == pytest.approx(np.mean(shares), abs=1e-12)


def test_a_tree_is_walked_once_unless_its_file_is_damaged_or_from_other_code(cache, monkeypatch):
    def figures(rules=SMALL):
        tree = GameTree(rules)
        return tree.histories, tree.plan("counter", 1) @ tree.payoffs[1] @ tree.plan("random", 0)

    walk = Mock(wraps=sequence_form)
    monkeypatch.setattr("tsap_env._tree.tree.sequence_form", walk)
    expected, (path,) = figures(), cache.iterdir()
    assert (figures(), walk.call_count) == (expected, 1)
    whole, middle = path.read_bytes(), path.stat().st_size // 2
    for walks, content in enumerate((b"", whole[:-50], whole[:middle] + b"damage" + whole[middle + 6 :]), 2):
        path.write_bytes(content)
        assert (figures(), figures(), walk.call_count) == (expected, expected, walks)
    monkeypatch.setattr("tsap_env._tree.cache.source_digest", lambda module: "edited")
    assert (figures(), walk.call_count) == (expected, 5)
    assert figures(rules_of({0: 7, 9: 3})) != expected and len(list(cache.iterdir())) == 2
    monkeypatch.setenv("TSAP_CACHE_DIR", str(path))  # A file, so nothing can be written under it.
    assert figures() == expected


class Counting:
    """Takes its first legal action at the start of a game, and later its last. It may do so from memory."""

    def act(self, observations, masks, starts):
        return np.where(starts, masks.argmax(axis=1), (masks * np.arange(masks.shape[1])).argmax(axis=1))


class Recalling(Counting):
    def act(self, observations, masks, histories):
        decided = (histories[..., Column.SEAT] == 0) & (histories[..., Column.EVENT] >= Event.DRAW)
        return super().act(observations, masks, ~decided.any(axis=1))


@pytest.mark.filterwarnings("ignore:.*was trained for")
def test_agents_that_cannot_be_read_exactly_are_refused_before_the_walk(monkeypatch):
    assert 0 < exploitability(Recalling(), SMALL) <= 0.5
    monkeypatch.delattr("tsap_env._tree.tree.read_form")
    with pytest.raises(ValueError, match="forgets by chance"):
        exploitability("counter", "call", memory="forget:0.1")
    half = SimpleNamespace(act=Shaky(1).act, assess=lambda _, masks: SimpleNamespace(probabilities=masks / 2))
    for agent, reason in [
        (SimpleNamespace(act=Shaky(0.1).act, recurrent=True), "draws at random"),
        (Counting(), "has a memory of its own.*histories"),
        (Shaky(0.1), "draws at random.*assess"),
        (half, "sum to 1"),
        (lambda observation, mask: 31, r"action 31 \(swap\) is illegal"),
    ]:
        with pytest.raises(ValueError, match=reason):
            exploitability(agent, "call")


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        (Rules(), r"about \d\.\de\+\d{3} histories, and the limit is 5\.0e\+08"),
        (Rules(target_points=100, max_turns=1000), r"over 1e\+300 histories, and the limit"),
        (rules_of({0: 7, 9: 7}, max_turns=3), r"about \d\.\de\+10 histories"),
        (rules_of({0: 10, TAKE_TWO: 1}), "too large"),  # Reshuffles bring the Take 2 back for ever.
        (rules_of({0: 12, 9: 2}, players=3), "2 players, not of 3"),
    ],
)
def test_large_games_are_refused(rules, reason):
    with pytest.raises(ValueError, match=reason):
        solve(rules, progress=False)
    with pytest.raises(ValueError, match=reason):
        exploitability("counter", rules)


@pytest.mark.parametrize(
    ("rules", "limits", "reason"),
    [
        (SMALL, {"MAX_HISTORIES": 1000}, r"limit of 2\.0e\+03 histories"),
        (SMALL, {"MAX_NODES": 8}, "limit of .* deals"),
        (rules_of({0: 10}, rounds=6), {}, "limit of 64 cards and actions"),
    ],
)
def test_the_walk_stops_by_itself_if_the_estimate_was_too_low(rules, limits, reason, monkeypatch, cache):
    monkeypatch.setattr("tsap_env._tree.tree.check_size", lambda rules: 1.0)
    for name, limit in limits.items():
        monkeypatch.setattr(f"tsap_env._tree.sequence_form.{name}", limit)
    with pytest.raises(ValueError, match=reason):
        GameTree(rules).plan("random", 0)


def test_a_game_that_is_always_tied_is_solved_at_once():
    tied = solve(rules_of({5: 10}), progress=False)
    assert (tied.exploitability, tied.value) == (0, 0.5)


def test_the_small_games_are_within_the_limit():
    sizes = [estimate_histories(small_game(name)) for name in ("Tiny", "specials", "call")]
    assert sizes == sorted(sizes) and sizes[-1] < 5e8
    with pytest.raises(ValueError, match="Did you mean 'specials'"):
        small_game("special")


def test_a_solution_is_an_agent_with_the_exploitability_that_it_states(solution):
    assert 0 < solution.exploitability < 1e-6
    assert exploitability(solution, SMALL) == pytest.approx(solution.exploitability, abs=1e-12)
    tree = GameTree(SMALL)
    assert first_seats_share(tree, solution, solution) == pytest.approx(solution.value, abs=1e-12)
    exact = (
        first_seats_share(tree, solution, "random") + 1 - first_seats_share(tree, "random", solution)
    ) / 2
    result = tsap_agents.evaluate(solution, "random", SMALL, games=20_000)
    assert exact > 0.55 and result.win_share == pytest.approx(exact, abs=result.ci_high - result.ci_low)


def test_a_solution_keeps_to_its_masks_and_its_game(solution):
    batch = Batch(SMALL, 200, history=True)
    masks = batch.masks.copy()
    masks[np.arange(200), batch.ask(solution)] = False
    assert masks[np.arange(200), solution.act(batch.observations, masks, batch.histories)].all()
    with pytest.raises(ValueError, match="whole history"):
        Batch(size=50, history=True).ask(solution)
    with pytest.raises(ValueError, match=r"rules that it solves.*max_turns=1, not.*Give no rules"):
        tsap_agents.evaluate(solution, "random", Rules())
    assert "max_turns=1" in tsap_agents.evaluate("random", solution, games=2).conditions
    assert tsap_agents.cross(solution, "hasty", SMALL).assess(
        batch.observations, batch.masks, histories=batch.histories
    ).probabilities.sum(1) == pytest.approx(1)


def test_solving_says_when_it_falls_short():
    with pytest.warns(UserWarning, match="after 2 iterations, short of the target"):
        early = solve("tiny", deck=SMALL.deck, iterations=2, progress=False)
    assert (
        early.exploitability == pytest.approx(exploitability(early, SMALL)) and early.exploitability > 0.001
    )


def test_the_command_saves_a_solution_that_names_an_agent(tsap):
    code, out, progress = tsap("solve", "TINY", "--out", "found/tiny.npz", "--json")
    figure = json.loads(out)["exploitability"]
    assert code == 0 and figure < 0.001 and "exploitability" in progress
    code, out, _ = tsap("solve", "--small-game", "tiny", "found/tiny.npz", "hasty")
    assert code == 0 and f"{figure:.6f}" in out.splitlines()[1] and out.splitlines()[2].startswith("hasty")
    assert (
        tsap("eval", "found/tiny.npz", "--small-game", "tiny", "--against", "hasty", "--games", 100)[0] == 0
    )
    for arguments, reason in [
        ("tiny --out found/tiny.npz", "already exists"),
        ("tiny --out tiny.json", "must end in .npz"),
        ("tiny hasty --target 0.1", "--target is for solving"),
        ("tiny --sample", "--sample is for measuring"),
        ("tiny --memory none", "--memory is for measuring"),
        ("tiny hasty --memory forget:0.5", "forgets by chance"),
        ("tiny --target 0", "target must be"),
        ("tiny found/tiny.npz --open-cards", "open_cards=False, not True"),
        ("tiny --max-turns 9", "the limit is"),
        ("", "too large"),
        ("tyny", "Did you mean 'tiny'"),
    ]:
        code, _, error = tsap("solve", *arguments.split())
        assert code == 2 and reason in error, arguments


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_solution_still_opens(version, tmp_path):
    stored = Solution.load(FIXTURES / f"solution_v{version}.npz")
    stored.save(tmp_path / "again.npz")
    with np.load(tmp_path / "again.npz") as file:
        assert json.loads(str(file["about"]))["format_version"] == 2
    assert exploitability(stored, stored.rules) == pytest.approx(stored.exploitability, abs=1e-12)
    assert 0 <= stored.exploitability < 0.001


def test_damaged_and_newer_solutions_are_refused(tmp_path):
    whole, path = (FIXTURES / "solution_v1.npz").read_bytes(), tmp_path / "bad.npz"
    for content in b"", b"text", whole[:-100], whole[:2000] + bytes(100) + whole[2100:]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is damaged"):
            Solution.load(path)
    with np.load(FIXTURES / "solution_v1.npz") as file:
        arrays = dict(file)
    for change, reason in [
        ({"about": str(arrays["about"]).replace('"format_version": 1', '"format_version": 3')}, "upgrade"),
        ({"actions": arrays["actions"] + 40}, "is damaged"),
        ({"probabilities": arrays["probabilities"] * np.nan}, "is damaged"),
    ]:
        np.savez(path, **arrays | change)
        with pytest.raises(ValueError, match=reason):
            Solution.load(path)


@pytest.mark.filterwarnings("ignore:.*was trained for")
@pytest.mark.parametrize(
    ("script", "flags", "table", "column"),
    [
        ("equilibrium", "--ladder tiny", "small_games.csv", "threshold"),
        (
            "ppo_exploitability",
            "--game tiny --steps 1000 --bonuses 0.1",
            "exploit_share.csv",
            "exploitability",
        ),
    ],
)
@pytest.mark.slow
def test_the_study_runs(script, flags, table, column, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "studies")
    monkeypatch.setattr("sys.argv", [script, *flags.split(), "--games", "200", "--out", str(tmp_path)])
    importlib.import_module(script).main()
    first, *_ = csv.DictReader((tmp_path / table).read_text("utf-8").splitlines())
    assert float(first[column]) == pytest.approx(exploitability("threshold", "tiny"))
    assert (tmp_path / "equilibrium_calls.png").exists() == (script == "equilibrium")
