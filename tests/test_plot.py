import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from helpers import FIXTURES
from runs import BRIEF, rows_of, skip_pictures
from tsap_agents import plot, sweep

OLD_RUN = FIXTURES / "release_1" / "runs" / "opponents"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    with pytest.MonkeyPatch.context() as patch:
        skip_pictures(patch)
        rows = sweep(BRIEF | {"games": 2}, {"gamma": [1, 0.5], "seed": [0, 1]}, folder, progress=False)
    return folder, [folder / row["run"] for row in rows]


def labels(figure):
    return sorted(text.get_text() for text in figure.legends[0].get_texts())


def test_a_sweep_is_drawn_as_a_line_for_each_setting_in_a_band_over_its_seeds(swept, tsap):
    folder, runs = swept
    code, out, _ = tsap("plot", folder, "--metric", "value_loss", "--json")
    curves = {curve["label"]: curve for curve in json.loads(out)["curves"]}
    assert (code, sorted(curves)) == (0, ["gamma=0.5 (2 seeds)", "gamma=1.0 (2 seeds)"])
    losses = np.array(
        [[float(row["value_loss"]) for row in rows_of(run / "metrics.csv")[1:]] for run in runs[:2]]
    )
    low, high = stats.t.interval(0.95, 1, losses.mean(0), stats.sem(losses))
    drawn = curves["gamma=1.0 (2 seeds)"]
    np.testing.assert_allclose([drawn["y"], drawn["low"], drawn["high"]], [losses.mean(0), low, high])
    assert Image.open("curves.png").format == "PNG"


def test_one_run_keeps_its_own_interval_and_can_be_drawn_by_cpu_time(swept):
    run = swept[1][0]
    axes, rows = plot(run, x="cpu").axes[0], rows_of(run / "metrics.csv")
    assert axes.lines[0].get_xydata().tolist() == [
        [float(row["cpu_seconds"]), float(row["win_share"])] for row in rows
    ]
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == max(
        float(row["ci_high"]) for row in rows
    )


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
