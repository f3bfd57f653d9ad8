"""The client that production would use."""

from contextlib import closing
from http.client import HTTPConnection


def get(endpoint, path):
    with closing(HTTPConnection(endpoint.removeprefix("http://"))) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()


def infer(endpoint, model):
    """False if a newer frame took this one's place."""
    status, _ = get(endpoint, f"/{model}")
    if status not in (200, 409):
        raise RuntimeError(f"HTTP {status}")
    return status == 200
