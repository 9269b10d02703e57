"""The command that opens the workbench in a browser."""

import webbrowser
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lpscore as lp
from lpscore.cli import options as opt
from lpscore.errors import DataError


def workbench(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A data file, or a project file (.toml).")
    ] = None,
    target: Annotated[str | None, Option(help="A data file's outcome column.")] = None,
    bad: opt.Bad = None,
    weight: opt.Weight = None,
    drop: opt.Drop = None,
    demo: Annotated[bool, Option("--demo", help="Use a synthetic loan book.")] = False,
    folder: Annotated[Path, Option(help="Where edits and saved cards are kept.")] = Path(
        "lpscore-workbench"
    ),
    port: Annotated[int, Option(min=0, max=65535, help="By default, any that is free.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    *,
    reading: opt.Reading,
) -> None:
    """Edit bins and rules in a browser, and see the best card after each edit."""
    from lpscore.workbench.assets import need_extra

    need_extra()
    from lpscore.workbench.server import Server
    from lpscore.workbench.session import Session
    from lpscore.workbench.source import Source

    data = {"target": target, "bad": bad, "weight": weight, "drop": drop, **reading}
    # A header of False is something said, and any other False is not.
    data = {k: own for k, own in data.items() if own is not None and (own or k != "multiline")}
    if demo == (file is not None):
        raise DataError("Give a data file, a project file, or --demo.")
    if data and (file is None or file.suffix.lower() == ".toml"):
        raise DataError(f"--{next(iter(data))} is for a data file.")
    if file is None:
        model = lp.LPScorecard()
        source = Source.of_table(model, *lp.datasets.make_loans(30_000), None, 0.2)
    else:
        project = _project(file, data)
        model, source = project.model, Source.of_project(project)
    session = Session(source, model, folder.resolve())
    server = Server(session, port)
    print(
        f"The workbench is at {server.address}\nEdits are kept in {folder}. Ctrl-C ends it.",
        flush=True,
    )
    if browser:
        webbrowser.open(server.address)
    try:
        server.run()
    finally:
        session.worker.stop()


def _project(file: Path, data: dict[str, Any]) -> Any:
    """A data file is read as a project file would read it, so that one can give the same card."""
    from lpscore.project.project_file import project_of

    if file.suffix.lower() == ".toml":
        return lp.load_project(file)
    if "target" not in data:
        raise DataError("Name the outcome column with --target.")
    return project_of(file, {"data": {"file": file.name, **data}, "split": {"hold_out": 0.2}})
