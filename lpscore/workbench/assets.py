"""The page's script and style, which the notebook and the browser share."""

from importlib.resources import files
from importlib.util import find_spec

from lpscore.errors import DataError

# A widget takes one module, so these are joined. Each may use the names of the others.
_SCRIPTS = ("dom", "header", "columns", "chart", "bins", "card", "explore", "rules", "page")


def asset(name: str) -> str:
    return (files("lpscore.workbench") / "page" / name).read_text("utf-8")


def module() -> str:
    return "\n".join(asset(f"{name}.js") for name in _SCRIPTS)


def need_extra() -> None:
    if not all(map(find_spec, ("anywidget", "starlette", "tomli_w", "uvicorn", "websockets"))):
        raise DataError("The workbench needs its extra: pip install '.[workbench]'")
