"""The page in a browser, for this machine and the holder of the address alone."""

import asyncio
import secrets
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketClose, WebSocketDisconnect

from lpscore.workbench.assets import asset, module
from lpscore.workbench.session import Session

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """It listens from the moment that it is made. A `port` of 0 is any that is free."""

    def __init__(self, session: Session, port: int) -> None:
        self._session, self._token = session, secrets.token_urlsafe(24)
        self._socket = socket.create_server(("127.0.0.1", port))
        self._host = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self.address = f"http://{self._host}/{self._token}/"
        routes = [
            _file("/", asset("index.html"), "text/html"),
            _file("/page.css", asset("page.css"), "text/css"),
            _file("/page.js", module(), "text/javascript"),
            _file("/browser.js", asset("browser.js"), "text/javascript"),
            WebSocketRoute("/socket", self._talk),
        ]
        self._app = Starlette(routes=[Mount(f"/{self._token}", routes=routes)])
        config = uvicorn.Config(
            self._guarded, interface="asgi3", lifespan="off", log_config=None, proxy_headers=False
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl-C, or `stop`."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Another site's page has another origin, or another host if its name leads here."""
        headers, token = Headers(scope=scope), scope["path"][1:].partition("/")[0]
        is_ours = headers.get("origin", f"http://{self._host}") == f"http://{self._host}"
        is_ours &= headers.get("host") == self._host
        if is_ours and secrets.compare_digest(token.encode(), self._token.encode()):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = PlainTextResponse("Open the address that lpscore workbench printed.", 403)
            await refusal(scope, receive, send)

    async def _talk(self, page: WebSocket) -> None:
        await page.accept()
        session, outbox = self._session, asyncio.Queue[dict[str, Any]]()
        loop = asyncio.get_running_loop()

        def post(parts: dict[str, Any]) -> None:
            loop.call_soon_threadsafe(outbox.put_nowait, parts)

        async def deliver() -> None:
            with suppress(WebSocketDisconnect, RuntimeError):
                while True:
                    await page.send_json(await outbox.get())

        delivering = asyncio.create_task(deliver())
        session.listeners.append(post)
        try:
            async for gesture in page.iter_json():
                await run_in_threadpool(session.handle, gesture, post)
        finally:
            session.listeners.remove(post)
            delivering.cancel()


def _file(path: str, text: str, kind: str) -> Route:
    return Route(path, Response(text, headers=_HEADERS, media_type=kind))
