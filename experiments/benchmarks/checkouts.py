"""The code that is timed: this checkout's, and the released commit's from its history."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RELEASED = "2acafec"


def released() -> Path | None:
    """The released packages, under build/ so that their compiled kernels are kept. None without history."""
    folder = ROOT / "build" / f"released-{RELEASED}"
    if not folder.exists():
        try:
            archive = subprocess.check_output(["git", "archive", RELEASED, "tsap_env", "agents"], cwd=ROOT)
        except (OSError, subprocess.CalledProcessError):
            return None
        folder.parent.mkdir(exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=folder.parent) as draft,
            tarfile.open(fileobj=io.BytesIO(archive)) as tar,
        ):
            tar.extractall(Path(draft, "code"), filter="data")
            Path(draft, "code").rename(folder)
    return folder


def probe(code: Path, name: str, environment: dict[str, str] | None = None, **options: Any) -> dict[str, Any]:
    """Run a function of probes.py in a fresh process, on the packages in this folder."""
    folders = code, code / "agents", ROOT / "experiments" / "studies"
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))} | (environment or {})
    command = [sys.executable, str(Path(__file__).with_name("probes.py")), name, json.dumps(options)]
    result = json.loads(subprocess.check_output(command, env=variables, text=True).splitlines()[-1])
    if Path(result["code"]) != code:
        raise RuntimeError(f"the packages were imported from {result['code']}, not from {code}")
    return result
