from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

from examples import classroom, serve
from tests.plain import hinge_lp, margin_hinges


@pytest.mark.parametrize("title", ["80 and 100", "60 and 120", "home and telephone"])
def test_the_classroom_lps_equal_the_plain_ones(title):
    X, y, *margins = classroom.problems()[title]
    assert (len(y), y.sum()) == (100, 39)
    best = hinge_lp(X.to_numpy(float), margin_hinges(y, np.ones(100), *margins))
    model = classroom.textbook(X, y, *margins)
    assert model.result_.objective == pytest.approx(best, rel=1e-7)
    assert model.card_.base == 0


@pytest.fixture(scope="module")
def server():
    with serve.start() as running:
        yield running
        running.shutdown()


def post(server, body, length=None, method="POST"):
    with closing(HTTPConnection("127.0.0.1", server.server_port, timeout=20)) as client:
        client.putrequest(method, "/")
        if length != "":
            client.putheader("Content-Length", len(body) if length is None else length)
        client.endheaders(body)
        response = client.getresponse()
        return response.status, response.read()


GOOD = b'{"age": 41, "housing": "own", "utilisation": 0.2}'


@pytest.mark.parametrize(
    ("body", "length", "status"),
    [
        (GOOD, None, 200),
        *[(body, None, 400) for body in (b"", b"[1]", b"\xff", b"{}", b"[" * 50_000)],
        *[(GOOD.replace(b"41", age), None, 400) for age in (b'"x"', b"[41]", b"{}")],
        (GOOD, "", 411),
        (GOOD, "-1", 411),
        (GOOD, "9" * 30, 413),
        (GOOD, "1000", 408),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_service_answers_every_request(server, body, length, status):
    assert post(server, body, length)[0] == status


@pytest.mark.filterwarnings("ignore::lpscore.UnseenValueWarning")
@pytest.mark.parametrize("age", [b"null", b"true", b"1e999"])
def test_the_service_refers_what_the_card_never_saw(server, age):
    assert b'"refer"' in post(server, GOOD.replace(b"41", age))[1]
    assert post(server, GOOD, method="PUT")[0] == 405
