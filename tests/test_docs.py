import inspect
import re
from pathlib import Path

import lpscore as lp

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("tutorial.md", "python")), {})
    assert len(lp.Scorecard.load("card.json").names) == 8


def test_the_documented_files_load(tmp_path, loans):
    (tmp_path / "rules.toml").write_text(blocks("rules.md", "toml")[0])
    (tmp_path / "card.json").write_text(blocks("file-format.md", "json")[0])
    assert "age" not in lp.load_config(tmp_path / "rules.toml").fit(*loans).card_.names
    assert lp.Scorecard.load(tmp_path / "card.json").score_one({"age": -1}) == 470


def test_the_api_page_has_every_name_and_its_arguments():
    page = (DOCS / "api.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| `(\w+)([^`]*)`", page, re.MULTILINE))
    assert set(lp.__all__) - set(listed) == {"rules"}
    for name in lp.__all__:
        if (given := listed.get(name, "")).startswith("(") and "..." not in given:
            arguments = set(inspect.signature(getattr(lp, name)).parameters) - {"record", "file"}
            assert arguments == set(re.findall(r"[(,] ?([a-zA-Z_]+)(?=[=,)])", given)), name


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert file.is_file(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub("[^\\w -]", "", h).replace(" ", "-") for h in headings]
