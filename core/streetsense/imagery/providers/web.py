"""How imagery providers reach the network: timeouts, bounded retries, and no key in any text."""

import ipaddress
import json
import logging
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self

import httpx2
import tenacity

from streetsense.errors import InputError, ServiceError

MAX_ANSWER_BYTES = 64 * 10**6
ATTEMPTS = 4
LONGEST_WAIT_S = 120
# Open services ask to be told which program is calling.
USER_AGENT = f"StreetSense/{version('streetsense')} (street photo analysis)"

_LONGEST_ANSWER_S = 180
_PASSING_TROUBLE = (408, 429, 500, 502, 503, 504)
_UNUSABLE = (httpx2.InvalidURL, httpx2.TooManyRedirects, httpx2.DecodingError, httpx2.LocalProtocolError)
_BACKOFF = tenacity.wait_exponential() + tenacity.wait_random(0, 0.5)


class KeyRefusedError(InputError):
    """The service will not take the key, so no further request can succeed."""


class ThrottledError(ServiceError):
    """The service turns requests away for longer than we will wait."""


class UnreachableError(ServiceError):
    """No answer came at all."""


class TooMuchAskedError(ServiceError):
    """The service failed in a way that a smaller question may cure."""


@dataclass(frozen=True)
class Patience:
    """How long a service may take, and how much it may send."""

    largest_bytes: int
    # Panoramax gives a query 30 seconds.
    silence_s: float = 45
    # The pause after a refusal that does not say how long to wait.
    when_busy_s: float = 0
    connecting_s: float = 10
    attempts: int = ATTEMPTS


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    retry_after_s: float = 0

    def json(self) -> dict[str, Any]:
        """The body if it is a JSON object, and otherwise an empty one."""
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(self.body), dict):
                return parsed
        return {}


# Says which HTTP status an answer amounts to, for services that report trouble in the body.
StatusReader = Callable[[Answer], int]


def _hide_queries(record: logging.LogRecord) -> bool:
    """httpx2 logs each URL, and Baidu takes its key only there."""
    record.msg = re.sub(r"([?&](ak|access_token)=)[^&\s]+", r"\1…", record.getMessage())
    record.args = ()
    return True


logging.getLogger("httpx2").addFilter(_hide_queries)


class Web:
    """Requests to one service and to the hosts of its photos. Safe to share between threads."""

    def __init__(
        self,
        name: str,
        address: str,
        *,
        pause: Callable[[float], None] = time.sleep,
        patience: Patience | None = None,
    ) -> None:
        self.name = name
        self.address = address.rstrip("/")
        self._pause = pause
        self._patience = patience or Patience(MAX_ANSWER_BYTES)
        try:
            self._home = httpx2.URL(self.address)
        except httpx2.InvalidURL:
            self._home = httpx2.URL()
        if self._home.scheme not in ("http", "https") or not self._home.host:
            raise InputError(f"The address of {name} must start with https:// or http://.")
        try:
            self._client = httpx2.Client(
                timeout=httpx2.Timeout(self._patience.silence_s, connect=self._patience.connecting_s),
                follow_redirects=True,
                max_redirects=5,
                headers={"User-Agent": USER_AGENT},
                event_hooks={"request": [self._check_target]},
            )
        except (ValueError, httpx2.InvalidURL):  # Their text may hold the proxy's password.
            raise InputError(
                "This computer's proxy setting cannot be used: it must start with http://, https:// or "
                "socks5://. Check HTTPS_PROXY and ALL_PROXY."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask(
        self,
        path: str,
        parameters: Mapping[str, str | int | float],
        *,
        headers: Mapping[str, str] | None = None,
        status_of: StatusReader | None = None,
        can_split: bool = True,
        has_key: bool = False,
    ) -> Answer:
        """Call the service. Where the question `can_split`, one that was too large is not put again."""
        final = (408, 500, 504) if can_split else ()
        answer = self._send("GET", self.address + path, status_of, final, params=parameters, headers=headers)
        if answer.status in (401, 403) and not has_key:
            raise ThrottledError(
                f"{self.name} needs no key, yet refused the request (error {answer.status}). It or a proxy "
                "may be blocking this network: try again later, or from another."
            )
        if answer.status in (401, 403):
            raise KeyRefusedError(
                f"{self.name} refused the request: check the key, its rights and its quota."
            )
        if can_split and answer.status in (408, 500, 504):
            raise TooMuchAskedError(f"{self.name} answered with error {answer.status}")
        return self._succeeded(answer)

    def download(self, url: str) -> bytes:
        """Fetch a photo from an address that the service gave. No key goes with it."""
        return self._succeeded(self._send("GET", url, None, ())).body

    def post(self, path: str, form: Mapping[str, str]) -> Answer:
        """Put a long question, again if the service is busy. The answer may have any status."""
        return self._send("POST", self.address + path, None, (408, 500), data=form)

    def _succeeded(self, answer: Answer) -> Answer:
        if answer.status == 429:
            raise ThrottledError(
                f"{self.name} is limiting requests. Run the collection again later to carry on."
            )
        if answer.status != 200:
            raise ServiceError(f"{self.name} answered with error {answer.status}")
        return answer

    def _send(
        self, method: str, url: str, status_of: StatusReader | None, final: tuple[int, ...], **content: Any
    ) -> Answer:
        def attempt() -> Answer:
            try:
                with self._client.stream(method, url, **content) as response:
                    asked_s = _retry_after(response.headers.get("retry-after", ""))
                    wait_s = asked_s or self._patience.when_busy_s
                    answer = Answer(response.status_code, self._body(response), wait_s)
            except httpx2.ReadTimeout:
                if 408 in final:
                    return Answer(408, b"")
                raise
            return replace(answer, status=status_of(answer)) if status_of else answer

        def is_passing(answer: Answer) -> bool:
            may_pass = answer.status in _PASSING_TROUBLE and answer.status not in final
            return may_pass and answer.retry_after_s <= LONGEST_WAIT_S

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_lost_connection) | tenacity.retry_if_result(is_passing),
            stop=tenacity.stop_after_attempt(self._patience.attempts),
            wait=_wait_s,
            sleep=self._pause,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        # httpx2's errors can quote the URL and its key, so none is chained to ours.
        try:
            return retrying(attempt)
        except _UNUSABLE:
            raise ServiceError(f"{self.name} gave an address or an answer that cannot be used") from None
        except httpx2.ProxyError:
            raise UnreachableError(f"This computer's proxy refused to connect to {self.name}") from None
        except httpx2.TransportError:
            raise UnreachableError(f"{self.name} could not be reached") from None

    def _body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        deadline = time.monotonic() + _LONGEST_ANSWER_S
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > self._patience.largest_bytes or time.monotonic() > deadline:
                raise ServiceError(f"{self.name} sent an answer that was too large or too slow")
        return bytes(body)

    def _check_target(self, request: httpx2.Request) -> None:
        """Anyone can publish to a federated catalogue, so its links may not lead into the user's network."""
        url = request.url
        home = self._home
        if (url.scheme, url.host, url.port) != (home.scheme, home.host, home.port) and not is_public(url):
            raise ServiceError(f"{self.name} pointed to an address that is not a public https:// one")


def is_public(url: httpx2.URL) -> bool:
    """Whether an address is https on the open internet. The certificate check holds a name to that."""
    try:
        return url.scheme == "https" and ipaddress.ip_address(url.host).is_global
    except ValueError:
        ending = url.host.rstrip(".").rpartition(".")
        is_named = url.scheme == "https" and bool(ending[0]) and ending[2][:1].isalpha()
        return is_named and ending[2] not in ("localhost", "local", "internal", "lan")


def _is_lost_connection(error: BaseException) -> bool:
    return isinstance(error, httpx2.TransportError) and not isinstance(error, _UNUSABLE)


def _wait_s(state: tenacity.RetryCallState) -> float:
    """The usual pause, or a longer one if the service asked for it."""
    asked_s = state.outcome.result().retry_after_s if state.outcome and not state.outcome.failed else 0
    return max(_BACKOFF(state), asked_s)


def _retry_after(header: str) -> float:
    """Seconds to wait, from a header that holds either seconds or a date."""
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    return 0.0
