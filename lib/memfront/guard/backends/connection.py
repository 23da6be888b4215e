"""HTTP to a chat server: the key, the time limit and the retries."""

import asyncio
import hashlib
import ipaddress
import logging
import os
import threading
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx
import tenacity

from memfront.core.errors import InputError, RunError, first_line

KEY_VARIABLE = "MEMFRONT_API_KEY"
FIRST_WAIT, LONGEST_WAIT = 0.5, 65.0  # seconds
BUSY = (429, 529)
BUSY_RETRIES = 7  # at least; their pauses outlast a rate limit, which is by the minute


class RefusedError(RunError):
    """The server did not accept a request, and said `reason`."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason.lower()


class PassingError(RunError):
    """A failure that may not happen again. `wait` is the pause that the server asked for."""

    def __init__(self, message: str, wait: float = 0, busy: bool = False) -> None:
        super().__init__(message)
        self.wait, self.busy = wait, busy


class UnreachableError(PassingError):
    """No connection was made, so the prompt was not at fault."""


class Connection:
    def __init__(
        self, base_url: str, api_key: str | None, timeout: float, retries: int, key_variable: str
    ) -> None:
        self.key_variable = key_variable
        self._address = _endpoint(base_url)
        self.url, self.timeout, self.retries = str(self._address), timeout, retries
        self._key = (os.environ.get(key_variable, "") if api_key is None else api_key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("the API key holds characters that no header can carry")

    @property
    def fingerprint(self) -> str:
        """It tells one server from another, in files that may be handed on without the address."""
        address = self._address
        if _is_local(address.host):
            address = address.copy_with(host="localhost")
        return hashlib.sha256(str(address).encode()).hexdigest()[:12]

    def post(self, fields: dict[str, Any], stop: threading.Event) -> Any:
        """The server's answer. Setting `stop` ends the retries."""

        def pause(state: Any) -> float:
            error, usual = state.outcome.exception(), tenacity.wait_exponential(FIRST_WAIT)(state)
            if (seconds := min(max(error.wait, usual), LONGEST_WAIT)) >= 8:
                logging.getLogger(__name__).warning("%s; waiting %.0f s", error, seconds)
            return float(seconds)

        def spent(state: Any) -> bool:
            busy = state.outcome.exception().busy and self.retries > 0
            return bool(state.attempt_number > max(self.retries, BUSY_RETRIES * busy))

        retrying = tenacity.Retrying(
            sleep=stop.wait,  # type: ignore[arg-type]
            stop=lambda state: spent(state) or stop.is_set(),
            wait=pause,
            retry=tenacity.retry_if_exception_type(PassingError),
            reraise=True,
        )
        try:
            return retrying(self._post_once, fields)
        except PassingError as error:
            tries = retrying.statistics["attempt_number"]
            raise type(error)(f"{self.url}: {error} (tried {tries} times)") from None

    def get(self, path: str) -> Any:
        """What the server has at a path beside its API, or None."""
        root = self._address.path.removesuffix("/chat/completions").removesuffix("/v1")
        with suppress(PassingError, ValueError, RecursionError):
            response = self._send("GET", str(self._address.copy_with(path=root + path)))
            return response.json() if response.is_success else None
        return None

    def _post_once(self, fields: dict[str, Any]) -> Any:
        response = self._send("POST", self.url, json=fields)
        failure = f"HTTP {response.status_code}, {self.scrub(response.text)}"
        if response.status_code in (408, *BUSY) or response.is_server_error:
            asked = response.headers.get("Retry-After", "").partition(".")[0]
            wait = float(asked) if asked.isdecimal() else 0
            raise PassingError(failure, wait, response.status_code in BUSY)
        if response.status_code in (401, 403):
            cure = f"put a valid key in {self.key_variable}"
            named = "" if self._key else ", and name the server's address in the command"
            raise RunError(f"{self.url}: {failure}; {cure}{named}")
        if response.status_code in (400, 413, 422):
            raise RefusedError(f"{self.url}: {failure}", self.scrub(response.text))
        if not response.is_success:
            raise RunError(f"{self.url}: {failure}")
        try:
            body = response.json()
        except (ValueError, RecursionError):
            raise RunError(f"{self.url} did not answer with JSON") from None
        with suppress(AttributeError, TypeError):
            ends = [choice.get("finish_reason") for choice in body.get("choices") or ()]
            if body.get("error") or "error" in ends or "abort" in ends:
                raise PassingError(f"the server failed in mid-reply: {self.scrub(response.text)}")
        return body

    def _send(self, method: str, url: str, **content: Any) -> httpx.Response:
        """httpx limits each read, so the limit on the whole request is asyncio's."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        if self._key and self._address.query:  # Azure
            headers["api-key"] = self._key
        options = {"verify": self._certificates, "trust_env": not _is_local(self._address.host)}
        try:
            client = httpx.AsyncClient(headers=headers, timeout=None, **options)
        except (ImportError, ValueError, httpx.InvalidURL):
            raise RunError(
                "cannot use the proxy that ALL_PROXY, HTTP_PROXY or HTTPS_PROXY names. Unset it "
                "or, for a socks5:// proxy, install httpx[socks]"
            ) from None

        async def send() -> httpx.Response:
            async with client, asyncio.timeout(self.timeout):
                return await client.request(method, url, **content)

        try:
            return asyncio.run(send())
        except TimeoutError:
            raise PassingError(f"no reply in {self.timeout:g} s") from None
        except httpx.HTTPError as error:
            kind = UnreachableError if isinstance(error, httpx.ConnectError) else PassingError
            raise kind(self.scrub(first_line(error))) from None

    @cached_property
    def _certificates(self) -> Any:
        return httpx.create_ssl_context()

    def hide_key(self, text: str) -> str:
        """A dummy key such as "x" or "ollama" is no secret, and may be part of an answer."""
        return text.replace(self._key, "[key]") if len(self._key) > 8 else text

    def scrub(self, text: str) -> str:
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:300]


def _is_local(host: str) -> bool:
    """This machine is reached directly, so that no proxy sees its prompts or its key."""
    with suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return f".{host}".removesuffix(".").endswith(".localhost")


def _endpoint(base_url: str) -> httpx.URL:
    try:
        url = httpx.URL(base_url.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("the base URL must have the form http://HOST:PORT/v1")
    if url.userinfo or set(url.params) - {"api-version"}:
        cause = "may hold no password, and no query but api-version"
        raise InputError(f"the base URL {cause}; put a key in {KEY_VARIABLE}")
    path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return url.copy_with(path=f"{path}/chat/completions")
