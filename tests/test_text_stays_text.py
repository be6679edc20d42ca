"""Any name, with any character in it, comes back whole from a CSV, a TOML file and a printed command."""

import csv
import io
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helpers import FIXTURES
from runs import BRIEF, BRIEF_FLAGS, rows_of, skip_pictures
from tsap_agents import plot, resume, sweep

OPPONENT = FIXTURES / "release_1" / "runs" / "opponents"
AWKWARD = st.sampled_from([*"=+-@'\",;\t\r\n \\$`!*~#%\ufeff\xa0\u2028\x7f", "true", "я"])
NAMES = st.lists(AWKWARD | st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=8).map("".join)


@given(st.lists(NAMES, min_size=1, max_size=4))
@example(["=1+1", "'=1+1", "a\rb", " =1", "a;=1", "\ufeffa"])
def test_in_a_csv(tmp_path_factory, names):
    from tsap_agents._support.csv import read_csv, write_csv

    path = tmp_path_factory.getbasetemp() / "names.csv"
    rows = [{names[-1]: name, "number": -3.0} for name in names]
    write_csv(path, rows)
    assert read_csv(path) == [row | {"number": "-3"} for row in rows]
    text = path.read_bytes().decode()
    cells = [line[0] for line in csv.reader(io.StringIO(text, newline=""))]
    assert len(cells) == len(names) + 1
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_a_list_of_names_in_a_csv_can_be_taken_apart(tmp_path):
    from tsap_agents._support.csv import write_csv

    write_csv(tmp_path / "a.csv", [{"opponents": ["my run", "b"], "sizes": (2, 3)}])
    (row,) = rows_of(tmp_path / "a.csv")
    assert (json.loads(row["opponents"]), row["sizes"]) == (["my run", "b"], "2 3")


@given(NAMES, NAMES)
@example("a\\new\n", '"""')
@example("\t", "\r´")
def test_in_a_runs_config(tmp_path_factory, first, second):
    from tsap_agents._config.config_file import read_config_file
    from tsap_agents._config.settings import CONFIG_VERSION, TRAIN_READERS, config_text

    path = tmp_path_factory.getbasetemp() / "names.toml"
    settings = {"opponents": [f"/{first}", f"/{second}"], "init": f"/{first}"}
    for options in {first: second}, {first: [second, None]}:
        path.write_bytes(config_text(settings | {"network_options": options}).encode())
        read = read_config_file(path, TRAIN_READERS)
        assert read == settings | {"network_options": options, "format_version": CONFIG_VERSION}


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@given(st.lists(NAMES.filter(lambda name: "/" not in name), min_size=1, max_size=5))
@example(["counter", "-x", "~", "a b", "a\udcff"])
def test_in_a_printed_command(names):
    from tsap_agents._support.shell import command_line

    line = command_line("printf", r"%s\0", *names, *map(Path, names))
    words = os.fsdecode(subprocess.run(["bash", "-c", line], capture_output=True).stdout).split("\0")[:-1]
    assert line.isprintable()
    assert words == names + [name if name in (".", "..") else f"./{name}" for name in names]


@pytest.mark.parametrize("name", ["./recurrent", "my run's", "./-x"])
def test_the_hint_after_training_measures_that_run_under_its_rules(name, tsap, monkeypatch):
    skip_pictures(monkeypatch)
    _, out, _ = tsap("train", *BRIEF_FLAGS, "--players", 3, "--open-cards", "--out", name)
    hint = shlex.split(out.partition("Measure it with: tsap ")[2])
    code, out, err = tsap(*hint, "--against", "hasty", "--games", 3, "--json")
    assert (code, json.loads(out)["players"]) == (0, 3)
    assert (
        err == f"tsap: playing with players=3, open_cards=True, as {json.loads(out)['agent']} was trained\n"
    )
    assert json.loads(out)["agent"].startswith("./")
    advice = tsap("train", "--out", name)[2].split("`")[1]
    assert "finished already" in tsap(*shlex.split(advice)[1:])[1]


@pytest.mark.parametrize("name", ['=a,"b"\r$\\frac{$\n', "ж\udcff"], ids=["awkward", "not UTF-8"])
def test_through_a_sweep_its_runs_and_their_picture(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(OPPONENT, name)
    (row,) = sweep(BRIEF | {"games": 2}, {"opponents": [name]}, "sweep", progress=False)
    assert (row["opponents"], row.get("error")) == ([name], None)
    with Path("sweep/results.csv").open(newline="", errors="surrogateescape") as file:
        assert [row["opponents"].removeprefix("'") for row in csv.DictReader(file)] == [name]
    shutil.rmtree(name)
    skip_pictures(monkeypatch)
    assert resume(Path("sweep", row["run"]), steps=48, progress=False).num_timesteps == 48
    assert plot("sweep").legends[0].get_texts()[0].get_text().isprintable()
