"""`tsap plot`."""

from pathlib import Path

from tsap_agents._cli.console import print_json
from tsap_agents._cli.options import JSON_OPTION, Option, Settings, only, required
from tsap_agents._support.folders import unused
from tsap_agents._support.readers import keywords, names, path
from tsap_agents._support.shell import command_line

OPTIONS = {
    "runs": Option("runs, sweeps, or folders of runs", names, "*"),
    "labels": Option("a name for each of them, with commas (default: the settings that differ)", names),
    "x": Option("steps, cpu (seconds spent on learning) or seconds (default: steps)"),
    "metric": Option("a column of metrics.csv (default: win_share)"),
    "references": Option("levels to draw across the picture, such as floor=0.15,ceiling=0.54", keywords),
    "out": Option("a new .png, .svg or .pdf file (default: curves.png, curves-2.png, ...)", path),
    **JSON_OPTION,
}


def run(settings: Settings) -> None:
    runs = required(settings, "runs", "tsap plot runs/ppo runs/sweep")
    if "labels" in settings:
        if len(settings["labels"]) != len(runs):
            raise ValueError(f"give a label for each of the {len(runs)} paths, not {len(settings['labels'])}")
        labelled: dict[str, list[str]] = {}
        for label, place in zip(settings["labels"], runs, strict=True):
            labelled.setdefault(label, []).append(place)
        runs = labelled
    from tsap_agents._sweeps.plot import learning_curves, plot

    out, axes = settings.get("out") or str(unused(Path("curves.png"))), only(settings, "x", "metric")
    plot(runs, out, **axes, **only(settings, "references"))
    if settings.get("json"):
        print_json({"out": out, "curves": [curve._asdict() for curve in learning_curves(runs, **axes)]})
    else:
        print(f"Wrote {command_line(out)}")
