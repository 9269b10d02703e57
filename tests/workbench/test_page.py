"""The page in Chromium: from the command, and in JupyterLab."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import lpscore as lp
from tests.browser import chromium_page, needs

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"


@contextmanager
def running(folder, *words):
    process = subprocess.Popen([sys.executable, "-m", *words], cwd=folder, stdout=subprocess.PIPE)
    with process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def workbench(folder, *words):
    with running(folder, "lpscore", "workbench", "--no-browser", *words) as process:
        yield process.stdout.readline().decode().split()[-1]


def control(page, label):
    return page.get_by_label(label, exact=True)


def settled(page, edits):
    """Wait until the log has so many edits, and the card is drawn."""
    page.locator(f".lpw:not(.working) [aria-label=Log] .count:text-is('{edits}')").wait_for()


def drag(page, label, pixels):
    (grip := control(page, label).locator(".grip")).hover()
    page.mouse.down()
    # Until the edge is held, the review's findings may come and redraw it.
    box = grip.bounding_box()
    page.mouse.move(box["x"] + pixels, box["y"], steps=3)
    page.mouse.up()


def test_a_job_in_the_browser(tmp_path, monkeypatch):
    X, y = lp.datasets.make_loans(6000)
    X = X.replace({"housing": {"rent": MARKUP}}).rename(columns={"region": f"{MARKUP}2"})
    X.assign(bad=y).to_csv(tmp_path / "loans.csv", index=False, sep=";")
    with chromium_page() as page:
        faults, requests = [], []
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda own: requests.append(own.url))
        with workbench(tmp_path, "loans.csv", "--target", "bad") as address:
            page.goto(address)
            control(page, "Show utilisation").click()
            page.locator("h2", has_text="utilisation").wait_for()
            before = float(control(page, "Edge 1").get_attribute("aria-valuenow"))
            drag(page, "Edge 1", -25)
            settled(page, 1)
            dragged = float(control(page, "Edge 1").get_attribute("aria-valuenow"))
            assert round(dragged, 2) == dragged < before

            control(page, "Edge 2").press("ArrowRight")
            settled(page, 2)
            assert page.evaluate("document.activeElement.ariaLabel") == "Edge 2"
            control(page, "Split at").fill("many")
            page.keyboard.press("Enter")
            page.get_by_text("must be a number").wait_for()

            control(page, "Search columns").fill("HOUS")
            control(page, "Require housing").click()
            control(page, "Show housing").click()
            control(page, f"Tick {MARKUP}").check()
            control(page, "Tick with parents").check()
            control(page, "Group the ticked categories").click()
            settled(page, 4)

            control(page, "Add a rule").click()
            control(page, "Kind of rule").select_option("forbid")
            control(page, "column 1").select_option("housing")
            control(page, "Apply the rule").click()
            page.get_by_text("the last good one is shown").wait_for()
            assert page.locator(".rule.conflict").count() == 2
            control(page, "Log").press("Control+z")
            settled(page, 4)
            control(page, "Log").click()
            control(page, "Reason for edit 1").fill("policy limit")
            page.keyboard.press("Enter")
            control(page, "Card").click()
            printed = page.locator(".tab").inner_text()
            assert MARKUP in printed
            assert page.locator("img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 1280
            page.reload()
            settled(page, 4)
            assert all(url.startswith(address) for url in requests)
        page.get_by_text("The workbench has stopped").wait_for()
        with workbench(tmp_path, "loans.csv", "--target", "bad") as address:
            page.goto(address)
            settled(page, 4)
            control(page, "Card").click()
            assert page.locator(".tab").inner_text() == printed
            control(page, "Save").click()
            page.get_by_text("Saved in").wait_for()
        assert faults == []
    monkeypatch.chdir(tmp_path / "lpscore-workbench" / "card-1")
    card, names = lp.Scorecard.load("card.json"), {}
    exec(Path("script.py").read_text(), names)
    assert names["card"] == card
    assert card["utilisation"].bins.edges[0] == dragged
    assert card.history["workbench"][0]["reason"] == "policy limit"


def test_it_answers_only_its_own_page(tmp_path):
    with workbench(tmp_path, "--demo") as address:
        parts = urlsplit(address)
        assert parts.hostname == "127.0.0.1"

        def status(path, **headers):
            connection = HTTPConnection(parts.netloc)
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

        assert status(parts.path) == 200
        assert status("/") == status("/wrong/") == status(f"{parts.path[:-2]}/") == 403
        assert status(parts.path, Origin="http://other.invalid") == 403
        assert status(parts.path, Host="other.invalid") == 403
        ours = f"ws://{parts.netloc}{parts.path}socket"
        for url, origin in ((ours, "http://other.invalid"), (f"ws://{parts.netloc}/socket", None)):
            with pytest.raises(InvalidStatus, match="403"):
                connect(url, origin=origin, proxy=None)
        with connect(ours, proxy=None) as talk:
            talk.send('{"do": "open"}')
            assert any("effect" in json.loads(talk.recv(30)) for _ in range(3))


def test_a_job_in_jupyterlab(tmp_path, monkeypatch):
    needs("jupyterlab")
    sources = [
        "import lpscore as lp\nbench = lp.Workbench(*lp.datasets.make_loans(3000))\nbench",
        "print('Edits:', [own['edit'] for own in bench.card.history['workbench']])",
    ]
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "cells": [cell | {"source": s} for s in sources],
    }
    notebook["metadata"] = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (tmp_path / "book.ipynb").write_text(json.dumps(notebook))
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
        *("--IdentityProvider.token=test", "--LabApp.extension_manager=readonly"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with running(tmp_path, "jupyterlab", *options), chromium_page() as page:
        for _ in range(600):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        page.goto(f"http://127.0.0.1:{port}/doc/tree/book.ipynb?token=test")
        page.get_by_text("(ipykernel) | Idle").wait_for()
        page.locator(".cm-content").first.press("Control+Enter")
        control(page, "Forbid age").click()
        settled(page, 1)
        control(page, "Show utilisation").click()
        page.locator(".lpw h2", has_text="utilisation").wait_for()
        drag(page, "Edge 1", -25)
        settled(page, 2)
        control(page, "Edge 2").press("ArrowRight")
        settled(page, 3)
        control(page, "Card").click()
        # Out of an input, JupyterLab would take this for "delete the cell".
        page.keyboard.type("dd")
        control(page, "Bins").click()
        assert page.locator(".jp-CodeCell").count() == 2
        page.locator(".cm-content").last.press("Control+Enter")
        page.get_by_text("Edits: ['age: forbidden', 'utilisation: edge moved").wait_for()
