"""Serve decisions over HTTP on this machine, and ask for a good and a bad one."""

import json
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import lpscore as lp

MOST_BYTES = 1 << 16

X, y = lp.datasets.make_loans(5000)
binner = lp.OptimalBinner(valid={"age": (0, 110), "utilisation": (0, 5)})
card = lp.LPScorecard(binner=binner).fit(X[["age", "housing", "utilisation"]], y).card_
policy = lp.Policy(
    card, decline_below=520, accept_from=545, knock_outs=[lp.KnockOut("minor", "age", "<", 18)]
)


def decide(body):
    application = json.loads(body)
    if not isinstance(application, dict):
        raise ValueError("The body must be a JSON object.")
    if any(isinstance(value, dict | list) for value in application.values()):
        raise ValueError("Each field must be a number, text or null.")
    return policy.decide_one(application)


class Handler(BaseHTTPRequestHandler):
    # Seconds that a client may stay silent. Each has a thread, so it holds up nobody else.
    timeout = 2

    def do_POST(self):
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit()):
            return self.answer(HTTPStatus.LENGTH_REQUIRED, {"error": "Give a Content-Length."})
        if len(length) > 9 or int(length) > MOST_BYTES:
            return self.answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {"error": "It is too long."})
        try:
            return self.answer(HTTPStatus.OK, decide(self.rfile.read(int(length))))
        except TimeoutError:
            return self.answer(HTTPStatus.REQUEST_TIMEOUT, {"error": "The body did not arrive."})
        except (ValueError, OverflowError, RecursionError) as error:
            return self.answer(HTTPStatus.BAD_REQUEST, {"error": str(error)})

    def send_error(self, code, message=None, explain=None):
        """Other methods would get a 501, though the fault is the client's."""
        is_method = code == HTTPStatus.NOT_IMPLEMENTED
        super().send_error(HTTPStatus.METHOD_NOT_ALLOWED if is_method else code, message, explain)

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def start(port=0):
    """A running server. In production, put the same `decide` behind a hardened one."""
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    with start() as server:
        for application in ({"age": 41, "housing": "own", "utilisation": 0.2}, {"age": "forty"}):
            client = HTTPConnection("127.0.0.1", server.server_port, timeout=10)
            client.request("POST", "/", json.dumps(application))
            response = client.getresponse()
            print(response.status, response.read().decode())
        server.shutdown()
