from contextlib import closing

import pytest

import tsap_agents
from browser.browsing import Server, Visitor, chromium
from tsap_agents._web import games
from tsap_env import Record


@pytest.fixture(scope="package")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="package")
def listening_server():
    with closing(Server()) as server:
        yield server


@pytest.fixture
def server(listening_server):
    """Restarted, so that a test's deals do not depend on the other tests."""
    listening_server.restart()
    return listening_server


@pytest.fixture
def visit(browser, server):
    visitors = []

    def make(path="", **options):
        visitors.append(Visitor(browser, server.address, path, **options))
        return visitors[-1]

    yield make
    for visitor in visitors:
        visitor.page.context.close()
    for visitor in visitors:
        assert visitor.complaints == []
        assert all(response.url.startswith(server.address) for response in visitor.responses)


@pytest.fixture
def deal(monkeypatch):
    """Have the server deal this game next. Returns it, to read what has been played."""

    def choose(game):
        monkeypatch.setattr(games, "Game", lambda *_: game)
        return game

    return choose


@pytest.fixture
def saved(tmp_path):
    """The file of a game's record."""

    def save(game):
        Record.of(game).save(tmp_path / "game.json")
        return tmp_path / "game.json"

    return save


@pytest.fixture(scope="package")
def run_for_two(tmp_path_factory):
    """A run whose network fits only a table of two."""
    folder = tmp_path_factory.mktemp("runs") / "duel"
    tsap_agents.train(tsap_agents.TrainConfig(steps=32, n_steps=16, network="mlp"), folder, progress=False)
    return folder
