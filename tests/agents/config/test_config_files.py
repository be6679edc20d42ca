"""Config files as people type them: read as meant, or refused with the fix."""

import json
import tomllib
from pathlib import Path

import pytest

from helpers import FIXTURES
from runs import BRIEF_FLAGS, skip_pictures
from tsap_agents import TrainConfig
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import TRAIN_READERS, config_from, settings_of

EVAL = "eval", "counter", "--against", "threshold", "--json"
FLAGS = "--max_turns", 4, "--games", 300, "--open-cards", "--memory", "none"
LINES = 'players = 3;max_turns = 4;games = 300;open_cards = true;memory = "none"'


@pytest.mark.parametrize(
    ("lines", "encoding", "newline"),
    [
        (LINES, "utf-8-sig", "\r\n"),
        (LINES, "utf-16-le", "\r\n"),
        (
            'Players = 3;MAX-TURNS = 4;games = 3e2;Open-Cards = true;memory = "None";steps = 1_0',
            "utf-8",
            "\n",
        ),
        ('games = "3e2";memory = "none";[Rules];players = 3;max_turns = 4;open_cards = true', "utf-16", "\n"),
        (f"# Три игрока;{LINES} # без памяти", "cp1251", "\r\n"),
        (f"[train];{LINES};out = 'runs/mine'", "utf-8", "\n"),
        (f"[rules];{LINES}", "utf-8", "\n"),
        (f"games = 7;[train];seed = 5;[eval];{LINES}", "utf-8", "\n"),
        (
            '[train];players = 3;max_turns = 4;open_cards = true;memory = "none";[eval];games = 300',
            "utf-8",
            "\n",
        ),
    ],
)
def test_a_config_as_people_save_it_reads_like_the_flags_which_override_it(lines, encoding, newline, tsap):
    Path("mine.toml").write_text(lines.replace(";", "\n"), encoding, newline=newline)
    assert tsap(*EVAL, "--config", "mine.toml") == tsap(*EVAL, *FLAGS, "--players", 3)
    assert tsap(*EVAL, "--players", 5, "--config", "mine.toml") == tsap(*EVAL, *FLAGS, "--players", 5)


BAD = [
    ("stpes = 5", "Did you mean 'steps'"),
    ("steps = true", "steps must be a whole number"),
    ("max_turns = 5\nmax-turns = 6", "twice"),
    ("seed = 5\nseed = 6", "Cannot overwrite a value (at end of document) in 'seed = 6'"),
    ("steps = ", "in 'steps ='"),
    ("format_version = 99\nnovelty = 1", "newer"),
    ('reward = "wins"', "Did you mean 'win'"),
    ("[gird]\nseed = [0]", "unknown heading [gird]"),
    (
        r'out = "runs\new"',
        "a backslash between double quotes starts an escape. Put the path in single quotes",
    ),
    (r'out = "C:\Users\me"', "a path in single quotes"),
    ('format_version = 2\nout = "runs\\two"', "backslash"),
    ('init = "runs\\"', "a path in single quotes"),
    ("learning_rate = 0,003", "a number as 0.003"),
    ("seed = 1\nmemory = none  # hard", "in 'memory = none  # hard'"),
    ("memory = “none”", "text in straight quotes"),
    ("steps = 10,000,000", "10_000_000"),
    ("steps = 10.000", "steps must be a whole number, such as 1000, 10_000 or 1e7, not 10.000"),
    ("steps: 500", "Write key = value"),
    ("table_sizes = 2, 3", "a list in brackets"),
    ("[grid]\nlearning_rate = [0,003, 0,01]", "(at line 2, column 21) in 'learning_rate = [0,003, 0,01]'"),
    ("; a note", "a comment after #"),
    ("open_cards = True", "true or false in small letters"),
    ("seed\xa0= 1", r"'seed\xa0= 1'"),
    ("```toml\nseed = 1\n```", "in '```toml'"),
    ("deck = " + "[" * 5_000 + "]" * 5_000, "nested too deeply"),
    ("z." * 500 + "z = 1", "unknown heading [z]"),
    ("#" * 2**21, "over 1 MiB"),
]


@pytest.mark.parametrize(("content", "cause"), BAD, ids=[repr(content[:30]) for content, _ in BAD])
def test_a_bad_config_gets_one_line_that_shows_the_fix(content, cause, tsap):
    Path("mine.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    code, _, err = tsap("train", "--config", "mine.toml", *BRIEF_FLAGS)
    assert (code, err.count("\n")) == (2, 1)
    assert cause in err
    assert list(Path().iterdir()) == [Path("mine.toml")]


def test_a_config_that_sets_nothing_is_reported(tsap):
    Path("mine.toml").write_text("# players = 3")
    assert "sets nothing" in tsap(*EVAL, "--games", 2, "--config", "mine.toml")[2]


def test_a_tilde_is_the_home_folder_and_a_heading_is_read_as_meant(tsap, tmp_path, monkeypatch):
    skip_pictures(monkeypatch)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Path("mine.toml").write_text('[train]\nout = "~/x"\nseed = 7')
    assert tsap("train", "--config", "mine.toml", *BRIEF_FLAGS)[0] == 0
    assert json.loads(Path("home/x/run.json").read_text())["seed"] == 7
    assert not Path("~").exists()


def test_only_a_config_of_release_1_takes_its_defaults(tsap, monkeypatch):
    skip_pictures(monkeypatch)
    for name, first_line in ("old", "format_version = 1"), ("new", ""):
        Path("mine.toml").write_text(f"{first_line}\nseed = 3")
        tsap("train", "--config", "mine.toml", *BRIEF_FLAGS, "--out", name)
    old, new = (tomllib.loads(Path(name, "config.toml").read_text()) for name in ("old", "new"))
    assert (old["optimizer"], old["learning_rate"], old["gae_lambda"]) == ("adam", 3e-3, 0.8)
    today = TrainConfig()
    assert (new["optimizer"], new["learning_rate"]) == (today.optimizer, today.learning_rate)


@pytest.mark.parametrize("release", [2, 3])
def test_a_short_config_of_a_release_means_what_that_release_took_it_for(release, tmp_path):
    """This fails when a default changes: give the old one a line in `_migrations/settings.py`."""
    (tmp_path / "short.toml").write_text(f"format_version = {release}")
    settings = settings_of(config_from(read_config_file(tmp_path / "short.toml", TRAIN_READERS)))
    then = json.loads((FIXTURES / f"release_{release}/sweep/sweep.json").read_text())["defaults"]
    shared = settings.keys() & then.keys()
    assert len(shared) > 30
    assert {key: settings[key] for key in shared} == {key: then[key] for key in shared}


def test_a_stored_grid_keeps_the_champion_of_its_release(tmp_path):
    (tmp_path / "old.toml").write_text('format_version = 2\n[grid]\nOpponents = ["champion", "hasty"]')
    read = read_config_file(tmp_path / "old.toml", {"grid": dict})
    assert read["grid"] == {"opponents": ["champion-v2", "hasty"]}


def test_a_stored_config_finds_code_that_has_moved(tmp_path):
    (tmp_path / "old.toml").write_text(
        'format_version = 2\nshaped_reward = "experiments.shipped.no_surrender:penalty"'
    )
    read = read_config_file(tmp_path / "old.toml", TRAIN_READERS)
    assert read["shaped_reward"] == "experiments.recipes.no_surrender:penalty"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"seed":', '"seed": 5, "seed":', 'it gives "seed" two different values'),
        ('"seed":', f'"notes": {"[" * 200_000}{"]" * 200_000}, "seed":', "nested too deeply"),
    ],
    ids=["twice", "nested"],
)
def test_a_record_that_contradicts_itself_or_nests_without_end_is_refused(old, new, cause, tsap):
    Path("game.json").write_text(
        (FIXTURES / "playthroughs" / "two_players.json").read_text().replace(old, new)
    )
    assert cause in tsap("replay", "game.json")[2]
