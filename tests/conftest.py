import json
import signal
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import lpscore as lp
from lpscore.cli.app import main

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

matplotlib.use("Agg")

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"

OUTSIDE_ENGINES = {"in_postgres", "in_spark", "in_jpmml", "in_pypmml", "in_libreoffice"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if its engine is another program."""
    for item in items:
        engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
        if getattr(engine, "__name__", None) in OUTSIDE_ENGINES:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def loans():
    return lp.datasets.make_loans(4000, seed=1)


@pytest.fixture(scope="session")
def card(loans):
    binner = lp.OptimalBinner(special={"months_since_arrears": [-7, -8]})
    return lp.LPScorecard(binner=binner).fit(*loans).card_


@pytest.fixture(scope="session")
def public_set():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("needs the public data sets")

    def load(name):
        entry = json.loads((PUBLIC_DATA / "catalog.json").read_text())[name]
        frame = lp.read_table(PUBLIC_DATA / entry["file"])
        y = (frame.pop(entry["target"]) == entry["bad_label"]).astype(int)
        binner = lp.OptimalBinner(special=entry["special"], categorical=entry["categorical"])
        return frame.drop(columns=entry["drop"]), y, binner

    return load


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder, and give its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)

    def command(line):
        # A solver left running by another test would make the command end the process.
        monkeypatch.setattr("threading.enumerate", list)
        monkeypatch.setattr("sys.argv", ["lpscore", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def few_descents(monkeypatch):
    """Search a small book as briefly as a large one, where the best card is not what is tested."""
    monkeypatch.setattr("lpscore.search.rivals._ROWS", 0)


@pytest.fixture
def rules_untested(monkeypatch):
    """Make no search without a rule, where `binds` is not what is tested."""
    monkeypatch.setattr("lpscore.search.binding._MOST_SEARCHES", 0)


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell's background job ignores Ctrl-C, and the tests that send it would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
