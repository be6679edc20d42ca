import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from helpers import FIXTURES
from runs import BRIEF, rows_of, save_with_semicolons, skip_pictures
from tsap_agents import plot, sweep

OLD_RUN = FIXTURES / "release_1" / "runs" / "opponents"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    with pytest.MonkeyPatch.context() as patch:
        skip_pictures(patch)
        rows = sweep(BRIEF | {"games": 2}, {"gamma": [1, 0.5], "seed": [0, 1]}, folder, progress=False)
        rows += sweep(BRIEF | {"games": 2}, {"seed": [2]}, folder, progress=False)
    return folder, [folder / row["run"] for row in rows]


def labels(figure):
    return sorted(text.get_text() for text in figure.legends[0].get_texts())


def test_a_sweep_is_drawn_as_a_line_for_each_setting_in_a_band_over_its_seeds(swept, tsap):
    folder, runs = swept
    code, out, _ = tsap("plot", folder, "--metric", "value_loss", "--json")
    curves = {curve["label"]: curve for curve in json.loads(out)["curves"]}
    assert (code, sorted(curves)) == (0, ["gamma=0.5 (2 seeds)", "gamma=1.0 (3 seeds)"])
    losses = np.array(
        [[float(row["value_loss"]) for row in rows_of(run / "metrics.csv")[1:]] for run in runs]
    )
    three, two = losses[[0, 1, 4]], losses[[2, 3]]
    for label, seeds, band in (
        ("gamma=1.0 (3 seeds)", three, stats.t.interval(0.95, 2, three.mean(0), stats.sem(three))),
        ("gamma=0.5 (2 seeds)", two, (two.min(0), two.max(0))),
    ):
        drawn = curves[label]
        np.testing.assert_allclose([drawn["y"], drawn["low"], drawn["high"]], [seeds.mean(0), *band])
        assert sorted(drawn["seeds"]) == sorted(seeds.tolist())
    assert Image.open("curves.png").format == "PNG"


def test_a_picture_for_a_paper_has_a_thin_line_for_each_seed_its_references_and_its_fonts(swept, tmp_path):
    runs = swept[1][:2]
    figure = plot(runs, tmp_path / "paper.pdf", references={"floor": 0.15, "ceiling": 0.54})
    mean, *seeds, floor, ceiling = figure.axes[0].lines
    shares = [[float(row["win_share"]) for row in rows_of(run / "metrics.csv")] for run in runs]
    assert [list(line.get_ydata()) for line in seeds] == shares
    assert seeds[0].get_linewidth() < mean.get_linewidth() / 2
    assert (floor.get_ydata()[0], ceiling.get_ydata()[0]) == (0.15, 0.54)
    assert {"floor", "ceiling"} < set(labels(figure))
    band = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (np.min(shares), np.max(shares))
    assert "range" in figure.axes[0].get_ylabel()
    pdf = (tmp_path / "paper.pdf").read_bytes()
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)


def test_any_key_is_a_label_and_any_sequence_holds_runs(swept):
    runs = swept[1]
    figure = plot({0: runs[0], 0.1: iter(runs[2:4]), (1, 2): np.array([str(runs[1])])}, metric="value_loss")
    assert labels(figure) == ["(1, 2)", "0", "0.1 (2 seeds)"]


def test_metrics_that_a_spreadsheet_has_sorted_and_saved_again_are_drawn_the_same(swept, tmp_path):
    run = shutil.copytree(swept[1][0], tmp_path / "run")
    header, *lines = (run / "metrics.csv").read_text().splitlines()
    (run / "metrics.csv").write_text("\n".join([header.title(), *reversed(lines)]))
    save_with_semicolons(run / "metrics.csv")
    ours, saved = (plot(one, x="cpu").axes[0].lines[0].get_xydata() for one in (swept[1][0], run))
    assert ours.tolist() == saved.tolist()
    (run / "metrics.csv").write_text("\n".join(["My run", header, *lines]))
    with pytest.raises(ValueError, match="its first line must name the columns"):
        plot(run)


def test_one_run_keeps_its_own_interval_and_can_be_drawn_by_cpu_time(swept):
    run = swept[1][0]
    axes, rows = plot(run, x="cpu").axes[0], rows_of(run / "metrics.csv")
    assert axes.lines[0].get_xydata().tolist() == [
        [float(row["cpu_seconds"]), float(row["win_share"])] for row in rows
    ]
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == max(
        float(row["ci_high"]) for row in rows
    )


def test_runs_that_differ_in_much_still_say_that_their_games_differ(swept, tmp_path):
    changes = {"players": 3, "gamma": 0.9, "gae_lambda": 0.5, "vf_coef": 1.5, "games": 3}
    sweep(BRIEF | changes, {"seed": [0]}, tmp_path, progress=False)
    found = labels(plot([swept[1][0], tmp_path]))
    assert sorted(label.rpartition(", ")[2].split()[0] for label in found) == ["players=2", "players=3"]


def test_a_copy_of_a_run_is_no_second_seed_and_labels_may_be_given(swept, tmp_path):
    runs = swept[1]
    copy = shutil.copytree(runs[0], tmp_path / "copy")
    assert len(plot([runs[0], runs[0], copy]).axes[0].lines) == 2
    assert labels(plot({"new": runs[:2], "_old": OLD_RUN})) == [
        "_old (against counter)",
        "new (2 seeds, against counter)",
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--x", "cpu"], "did not record CPU time"),
        (["--x", "step"], "Did you mean 'steps'"),
        (["--metric", "valueloss"], "Did you mean 'value_loss'"),
        (["--metric", "exploitability"], "curve_exploitability=True"),
        (["--references", "floor=15"], "floor must be a number from 0 to 1"),
        (["--out", "mine.png"], "already exists"),
        (["--out", "curves.txt"], ".svg"),
        (["--labels", "a,b"], "a label for each"),
        (["."], "holds none"),
    ],
)
def test_what_cannot_be_drawn_is_refused(flags, cause, tsap):
    Path("mine.png").write_text("mine")
    code, _, err = tsap("plot", OLD_RUN, *flags)
    assert (code, cause in err) == (2, True)
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
