"""The page as a notebook's widget."""

from anywidget import AnyWidget

from lpscore.workbench.assets import asset, module
from lpscore.workbench.session import Session


class Page(AnyWidget):
    """It talks by messages and has no traits, so a saved notebook holds none of the counts."""

    _esm, _css = module(), asset("page.css")

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.on_msg(lambda _widget, gesture, _buffers: session.handle(gesture, self.send))
        session.listeners.append(self.send)
