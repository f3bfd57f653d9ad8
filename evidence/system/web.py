"""Asking a web server."""

from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from evidence.system.lifetime import release_with

_TIMEOUT_SECONDS = 60
_RETRIES = urllib3.Retry(connect=1, read=1, other=0, redirect=5, respect_retry_after_header=False)


def connections(url: str) -> urllib3.PoolManager:
    """Through the proxy that the environment names, which urllib3 does not look up by itself."""
    target = urlsplit(url)
    if not (proxy := getproxies().get(target.scheme)) or proxy_bypass(target.netloc):
        return urllib3.PoolManager()
    address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login)


class Server:
    """That of a URL, whose user, password and query go with each request."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        self._address = parts._replace(netloc=host, fragment="")
        self._headers = urllib3.make_headers(basic_auth=unquote(login) or None)
        self._pool = connections(self._address.geturl())
        release_with(self, self._pool.clear)

    def download(self, path: str, copy: Path, most: int | None = None) -> int:
        """The response's status. The `copy` is written only if that is 200."""
        with self._pool.request(
            "GET",
            self._address._replace(path=path).geturl(),
            headers=self._headers,
            retries=_RETRIES,
            timeout=_TIMEOUT_SECONDS,
            preload_content=False,
        ) as response:
            if response.status == HTTPStatus.OK:
                with copy.open("wb") as target:
                    for piece in response.stream():
                        target.write(piece)
                        if most is not None and target.tell() > most:
                            raise OSError(f"it has over {most} bytes")
            return response.status
