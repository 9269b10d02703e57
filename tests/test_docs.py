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
