"""The tutorial in a real kernel, and results as a notebook shows them."""

from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import ROOT
from tsap_agents import tournament

TUTORIAL = ROOT / "docs" / "tutorial.ipynb"
SHRINK = """
import importlib
from tsap_agents._benchmark import protocol

runner = importlib.import_module("tsap_agents._benchmark.benchmark")
baselines = runner.shipped_baselines()  # They would be refused under another protocol.
runner.shipped_baselines = lambda: baselines
protocol.SETTINGS.update(steps=32, num_envs=4, n_steps=8, curve_games=2, games=20)
"""
TRAIN = """
config = tsap_agents.TrainConfig(steps=64, num_envs=4, n_steps=8, curve_games=2)
tsap_agents.train(config, "runs/bar")
"""


def test_the_tutorial_is_stored_without_outputs():
    notebook = nbformat.read(TUTORIAL, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.slow
def test_the_tutorial_runs_and_shows_tables_pictures_and_a_bar(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(TUTORIAL, 4)
    notebook.cells = [nbformat.v4.new_code_cell(SHRINK), *notebook.cells, nbformat.v4.new_code_cell(TRAIN)]
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    def shown(code):
        (cell,) = [cell for cell in notebook.cells if cell.cell_type == "code" and code in cell.source]
        return cell.outputs

    for code in "evaluate(", "compare(", "tournament(", "review(", "benchmark(":
        assert "<td>" in shown(code)[-1].data["text/html"], code
    assert "<td>Leaky</td>" in shown("benchmark(")[-1].data["text/html"]
    for code in "Game(", "plot(", "Image(":
        assert any(kind.startswith("image/") for kind in shown(code)[-1].data), code
    assert "100%" in str(shown(TRAIN)) or "widget" in str(shown(TRAIN))
    printed = [output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "Warning" not in "".join(printed)


@pytest.mark.parametrize("name", ["<script>alert(1)</script> &amp;", "$x$ and $y$"])
def test_a_name_in_a_table_stays_text(name):
    table = ElementTree.fromstring(tournament({name: "counter", "other": "hasty"}, games=2)._repr_html_())
    assert (table.findall(".//th")[1].text, table.find(".//td").text) == (name, name)
    assert "mathjax_ignore" in table.get("class")
