import os

import pytest
from hypothesis import settings

# The tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _temporary_cache(tmp_path_factory):
    os.environ["TSAP_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def short_run(tmp_path_factory):
    """A finished run. Copy it before changing it."""
    import tsap_agents

    folder = tmp_path_factory.mktemp("runs") / "short"
    tsap_agents.train(tsap_agents.TrainConfig(steps=150_000, threads=1), folder, progress=False)
    return folder


@pytest.fixture
def tsap(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder: (exit code, standard output, standard error)."""
    import io

    from tsap_agents._cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run
