"""Serve decisions over HTTP on this machine, and ask for one."""

import json
from http.client import HTTPConnection
from threading import Thread
from wsgiref.simple_server import make_server

import lpscore as lp

X, y = lp.datasets.make_loans(5000)
card = lp.LPScorecard().fit(X[["age", "housing", "utilisation"]], y).card_
policy = lp.Policy(
    card, decline_below=520, accept_from=545, knock_outs=[lp.KnockOut("minor", "age", "<", 18)]
)


def app(request, respond):
    try:
        application = json.loads(request["wsgi.input"].read(int(request["CONTENT_LENGTH"])))
        status, answer = "200 OK", policy.decide_one(dict(application))
    except (ValueError, TypeError) as error:
        status, answer = "400 Bad Request", {"error": str(error)}
    respond(status, [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]


with make_server("127.0.0.1", 0, app) as server:
    Thread(target=server.handle_request).start()  # serve_forever() in a real service
    client = HTTPConnection("127.0.0.1", server.server_port)
    client.request("POST", "/", json.dumps({"age": 41, "housing": "own", "utilisation": 0.2}))
    print(client.getresponse().read().decode())
