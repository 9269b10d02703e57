"""The examples in README.md and docs/ run, and print what the pages show.

A page's fenced blocks are taken in order, in an empty folder:

- `python` blocks run as one script;
- in `sh` blocks, the lines that call `lpscore` run;
- a block whose fence has `title="rules.toml"` is written to that file;
- a `text` block directly after an example is what it prints, and for Python what it warns of.

To rewrite those `text` blocks with the present output, and then read the diff:

    LPSCORE_REFRESH_DOCS=1 python -m pytest tests/test_docs.py
"""

import io
import os
import re
import shlex
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from unittest import mock

import pandas as pd
import pytest

import lpscore as lp
from lpscore.cli.app import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
# The API page is made from the docstrings, whose examples are run with them.
PAGES = [ROOT / "README.md", *sorted(set(DOCS.glob("*.md")) - {DOCS / "api.md"})]
FENCED = re.compile(
    r"^```(?P<language>\w*)(?P<info>[^\n]*)\n(?P<body>.*?)^```$"
    r"(?:\s*^```text\n(?P<shown>.*?)^```$)?",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^lpscore (?:.*\\\n)*.*", re.MULTILINE)
MONITOR_ALERT = 3


class Output(NamedTuple):
    """What the example at `line` printed, and what the page shows at `span`."""

    line: int
    span: tuple[int, int]
    shown: str
    printed: str


def blocks(page, language):
    found = FENCED.finditer((DOCS / page).read_text("utf-8"))
    return [block["body"] for block in found if block["language"] == language]


def run_python(source, page, line, script):
    """What a block prints. Its line numbers in a traceback are those of the page."""

    def show(message, category, *_):
        # Libraries' notices of deprecation come and go with their versions.
        if category in (UserWarning, lp.UnseenValueWarning):
            print(f"{category.__name__}: {message}")

    wide = pd.option_context("display.width", 200, "display.max_columns", None)
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(), wide:
        warnings.showwarning = show
        exec(compile("\n" * line + source, str(page), "exec"), vars(script))
    return printed.getvalue()


def run_commands(commands):
    """What these commands print on standard output. They run in this process, which is quicker."""
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        for command in commands:
            words = shlex.split(command, comments=True)
            # A solver left running by another test would make the command end the process.
            idle = mock.patch("threading.enumerate", list)
            with mock.patch("sys.argv", words), idle, pytest.raises(SystemExit) as stop:
                main()
            if (status := stop.value.code) and (words[1], status) != ("monitor", MONITOR_ALERT):
                pytest.fail(f"`{command}` ended with: {status}", pytrace=False)
    return printed.getvalue()


def run_page(page, script):
    text = page.read_text("utf-8")
    for block in FENCED.finditer(text):
        line = text.count("\n", 0, block.start("body"))
        if title := re.search(r'title="(.+?)"', block["info"]):
            Path(title[1]).write_text(block["body"], "utf-8")
            continue
        if block["language"] == "python":
            printed = run_python(block["body"], page, line, script)
        elif block["language"] == "sh" and (commands := COMMAND.findall(block["body"])):
            printed = run_commands(command.replace("\\\n", " ") for command in commands)
        else:
            continue
        if block["shown"] is not None:
            yield Output(line, block.span("shown"), block["shown"], printed)


def agree(shown, printed):
    return "".join(shown.split()) == "".join(printed.split())


def refresh(page, outputs):
    text = page.read_text("utf-8")
    for output in reversed(outputs):
        start, end = output.span
        lines = "".join(f"{line.rstrip()}\n" for line in output.printed.strip("\n").splitlines())
        text = text[:start] + lines + text[end:]
    page.write_text(text, "utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Dataclasses and pickle look a class's module up by its name.
    script = ModuleType("example")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    stale = [own for own in run_page(page, script) if not agree(own.shown, own.printed)]
    if stale and os.environ.get("LPSCORE_REFRESH_DOCS"):
        refresh(page, stale)
    elif stale:
        differences = [
            f"{page.name}:{own.line} shows\n{own.shown}but prints\n{own.printed}" for own in stale
        ]
        advice = "If that is right, rerun with LPSCORE_REFRESH_DOCS=1."
        pytest.fail("\n".join([*differences, advice]), pytrace=False)


def test_the_documented_files_load(tmp_path, loans):
    (tmp_path / "rules.toml").write_text(blocks("rules.md", "toml")[0])
    (tmp_path / "card.json").write_text(blocks("file-format.md", "json")[0])
    assert "age" not in lp.load_config(tmp_path / "rules.toml").fit(*loans).card_.names
    assert lp.Scorecard.load(tmp_path / "card.json").score_one({"age": -1}) == 470


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), *ROOT.glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert file.is_file(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub("[^\\w -]", "", h).replace(" ", "-") for h in headings]
