"""The rows that follow from results: scores on each task, scores over all tasks, and differences."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from tsap_agents._benchmark.protocol import SCALES
from tsap_agents._benchmark.results import Result
from tsap_agents._support.intervals import Estimate, stratified_bootstrap

Row = dict[str, Any]
ALL_TASKS = "all"


def score_row(result: Result) -> Row:
    """One network's score on one task."""
    scale, share = SCALES[result.task], result.win_share()
    return {
        "task": result.task,
        "network": result.network,
        **_columns("score", Estimate(*map(scale.score, share))),
        "win_share": share.mean,
        **scale._asdict(),
        "seeds": len(result.runs),
        "parameters": result.parameters,
        "cpu_seconds": fmean(run.cpu_seconds for run in result.runs),
        "steps": result.steps,
        "tuned": ", ".join(f"{key}={value}" for key, value in result.tuned.items()),
        "reads_features": result.reads_features,
    }


def overall_rows(results: Iterable[Result]) -> list[Row]:
    """The mean score of each network that has several tasks at one budget."""
    return [
        {
            "tasks": " ".join(by_task),
            "network": network,
            **_columns("score", _mean_score(list(by_task.values()))),
            "steps": steps,
            "reads_features": _reads_features(by_task),
        }
        for (network, steps), by_task in _by_entrant(results).items()
        if len(by_task) > 1
    ]


def difference_rows(results: Iterable[Result], others: Iterable[Result]) -> list[Row]:
    """Each network of `results` less each other network at its budget: on each shared task, then on all."""
    rivals = _by_entrant(others)
    return [
        {"task": task, "network": network, "rival": rival}
        | _columns("difference", difference)
        | {"verdict": _verdict(difference), "steps": steps}
        | {"reads_features": _reads_features(ours), "rival_reads_features": _reads_features(theirs)}
        for (network, steps), ours in _by_entrant(results).items()
        for (rival, rival_steps), theirs in rivals.items()
        if rival != network and rival_steps == steps
        for task, difference in _differences(ours, theirs)
    ]


def _differences(ours: Mapping[str, Result], theirs: Mapping[str, Result]) -> Iterator[tuple[str, Estimate]]:
    shared = [task for task in ours if task in theirs]
    for task in shared:
        yield task, _mean_score([ours[task]], less=[theirs[task]])
    if len(shared) > 1:
        name = ALL_TASKS if len(shared) == len(ours) else " ".join(shared)
        yield name, _mean_score([ours[task] for task in shared], less=[theirs[task] for task in shared])


def _mean_score(results: Sequence[Result], less: Sequence[Result] = ()) -> Estimate:
    """Each task counts the same, however many seeds it has."""
    groups = [
        [
            [SCALES[result.task].score(share) for share in (run.win_share, run.ci_low, run.ci_high)]
            for run in result.runs
        ]
        for result in (*results, *less)
    ]
    weight = 1 / len(results)
    return stratified_bootstrap(groups, [weight] * len(results) + [-weight] * len(less))


def _verdict(difference: Estimate) -> str:
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "not clear"


def _reads_features(by_task: Mapping[str, Result]) -> bool:
    return any(result.reads_features for result in by_task.values())


def _by_entrant(results: Iterable[Result]) -> dict[tuple[str, int], dict[str, Result]]:
    """By network and steps, and then by task."""
    grouped: dict[tuple[str, int], dict[str, Result]] = defaultdict(dict)
    for result in results:
        grouped[result.network, result.steps][result.task] = result
    return grouped


def _columns(name: str, estimate: Estimate) -> Row:
    """An interval with no ends is None, because JSON has no infinity."""
    values = (value if math.isfinite(value) else None for value in estimate)
    return dict(zip((name, "ci_low", "ci_high"), values, strict=True))
