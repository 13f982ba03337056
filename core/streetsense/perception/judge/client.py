"""Asking an OpenAI-compatible endpoint about two photos, through the official client."""

import io
import ipaddress
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from PIL import Image

from streetsense.errors import InputError, ServiceError
from streetsense.imagery.encoding import data_uri, jpeg_bytes
from streetsense.perception.judge.prompt import REFUSED, UNREADABLE, after_thinking, question_for, read_reply
from streetsense.perception.wording import Criteria

OPENAI_URL = "https://api.openai.com/v1"
TEMPERATURE = 0.05
# A reply takes about 50 tokens. The rest is room for models that reason first.
MOST_TOKENS = 1500
# The limit for the rest of a run, once a model has used all of that on reasoning.
MOST_THINKING_TOKENS = 8000
# The client waits as long as Retry-After asks, up to two minutes, before each.
RETRIES = 4
_TIMEOUT_S = 300
_FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
# Providers' filters answer with these too, under codes of their own.
_REJECTIONS = (400, 403, 413, 415, 422, 451)


class PassingServiceError(ServiceError):
    """This request failed even after retries, but the next may not."""


class _RejectedError(ServiceError):
    """The endpoint will not take this request, either for its photos or for what all requests share."""


@dataclass(frozen=True)
class Endpoint:
    """Where the photos go. `url` is the base that `/chat/completions` is added to."""

    url: str
    model: str
    key: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        # The address is shown and stored, so it must not carry a secret.
        if not is_valid or "@" in parts.netloc or parts.query:
            raise InputError(
                f"Give the endpoint's address with no password or key in it, such as {OPENAI_URL} or "
                "http://localhost:11434/v1."
            )
        if not self.model.strip():
            raise InputError("Name the model that should judge, as the endpoint calls it.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError("The key holds a character that no key has: copy it again.")

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_openai(self) -> bool:
        return self.url.rstrip("/") == OPENAI_URL

    @property
    def is_local(self) -> bool:
        try:
            return self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False

    @property
    def destination(self) -> str:
        """Where the photos go, in words."""
        if self.is_local:
            return f"{urlsplit(self.url).netloc}, on this computer"
        return (
            f"{self.host}, outside this computer{'' if self.url.startswith('https') else ' and unencrypted'}"
        )

    @property
    def secret(self) -> str:
        """The key given, else the environment's. OpenAI's key is never sent to anyone else."""
        named = os.environ.get("OPENAI_API_KEY", "") if self.is_openai else ""
        return (self.key or os.environ.get("STREETSENSE_JUDGE_KEY") or named).strip()


class Judge:
    """One endpoint and one question. `ask` may be called from many threads."""

    def __init__(self, endpoint: Endpoint, criteria: Criteria, *, retries: int = RETRIES) -> None:
        import openai

        if endpoint.is_openai and not endpoint.secret:
            raise InputError("OpenAI needs a key: enter one, or set OPENAI_API_KEY.")
        self._endpoint = endpoint
        self._criteria = criteria
        private = {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
        self._client = openai.OpenAI(
            base_url=endpoint.url.rstrip("/").removesuffix("/chat/completions"),
            # The client insists on a key; local servers ignore it.
            api_key=endpoint.secret or "none",
            max_retries=retries,
            timeout=openai.Timeout(_TIMEOUT_S, connect=10),
            default_headers=None if endpoint.is_openai else private,  # type: ignore[arg-type]
            # A redirect or a proxy would take the photos somewhere that the user was not told of.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not endpoint.is_local),
        )
        # OpenAI has replaced `max_tokens`; Ollama knows nothing else.
        limit = "max_completion_tokens" if endpoint.is_openai else "max_tokens"
        self._options: dict[str, Any] = {"temperature": TEMPERATURE, limit: MOST_TOKENS}

    def close(self) -> None:
        self._client.close()

    def ask(self, first: bytes, second: bytes) -> tuple[str, str]:
        """The choice between two JPEG files, and its reason."""
        try:
            return self._ask(first, second)
        except _RejectedError as rejection:
            # If blank pictures pass where these did not, the photos are the cause, and the run can go on.
            self._ask(_blank_like(first), _blank_like(second))
            return REFUSED, str(rejection).rpartition(": ")[0]

    def _ask(self, first: bytes, second: bytes) -> tuple[str, str]:
        import openai

        content: list[Any] = []
        for label, jpeg in (("First photo:", first), ("Second photo:", second)):
            image = {"url": data_uri(jpeg)} | ({"detail": "low"} if self._endpoint.is_openai else {})
            content += [{"type": "text", "text": label}, {"type": "image_url", "image_url": image}]
        # The question comes last: a small model answers whatever it saw most recently.
        content.append({"type": "text", "text": question_for(self._criteria)})
        while True:
            options = self._options
            try:
                completion = self._client.chat.completions.create(
                    model=self._endpoint.model, messages=[{"role": "user", "content": content}], **options
                )
                if verdict := self._read(completion):
                    return verdict
                self._options = self._with_room(options, completion.choices[0].finish_reason)
            except openai.APIStatusError as error:
                if error.code in _FILTER_CODES:
                    return REFUSED, self._without_key(error.message)
                if (accepted := _without_rejected(options, error.status_code, error.message)) == options:
                    # The cause is left off, since a server's message may quote the key.
                    raise self._failure(error.status_code, error.code, error.body) from None
                self._options = accepted
            except openai.APIConnectionError:
                raise PassingServiceError(
                    f"{self._endpoint.host} did not answer: check that it is running."
                ) from None
            except (openai.APIError, ValueError, TypeError, AttributeError, LookupError):
                raise PassingServiceError(
                    f"{self._endpoint.host} sent something other than a chat completion: check that the "
                    "address ends as its documentation says, usually in /v1."
                ) from None

    def _read(self, completion: Any) -> tuple[str, str] | None:
        """None if the model never got to its answer."""
        reply = completion.choices[0]
        refusal = getattr(reply.message, "refusal", None)
        if refusal or reply.finish_reason == "content_filter":
            return REFUSED, self._without_key(str(refusal or "Stopped by a content filter."))
        text = after_thinking(reply.message.content or "")
        choice, reason = read_reply(text, self._criteria)
        # In a reply that was cut off, a choice further down may be one that the model was only weighing.
        opening = read_reply(text.partition("\n")[0][:100], self._criteria)[0]
        if not text or (reply.finish_reason == "length" and opening == UNREADABLE):
            return None
        return choice, self._without_key(reason)

    def _with_room(self, options: dict[str, Any], finish_reason: str) -> dict[str, Any]:
        """The options for asking again after a reply with no answer, if more tokens could bring one."""
        model = self._endpoint.model
        if finish_reason != "length":
            raise PassingServiceError(f"{model} sent an empty reply: check that it takes two images.")
        more = {name: MOST_THINKING_TOKENS if "tokens" in name else value for name, value in options.items()}
        if more == options:
            raise PassingServiceError(
                f"{model} ran out of tokens before it answered: turn its thinking off, give the server a "
                "longer context, or choose another model."
            )
        return more

    def _failure(self, status: int, code: str | None, body: object) -> ServiceError:
        host = self._endpoint.host
        kind = _RejectedError if status in _REJECTIONS else ServiceError
        if status in (401, 403):
            return kind(f"{host} refused the key (HTTP {status}): check it, and its access to the model.")
        detail = self._without_key(str(body.get("message", "") if isinstance(body, dict) else body or ""))[
            :200
        ]
        said = f"{host} answered HTTP {status}{f' ({detail})' if detail else ''}"
        if status == 429:
            remedy = "add credit" if code == "insufficient_quota" else "wait, or send fewer requests at once"
            return ServiceError(f"{said}: {remedy}.")
        if status >= 500 or status in (408, 409):
            return PassingServiceError(f"{said}: try again later.")
        return kind(f"{said}: check the address, the model's name, and that it takes two images.")

    def _without_key(self, text: str) -> str:
        secret = self._endpoint.secret
        return (text.replace(secret, "…") if secret else text)[:1000].encode(errors="replace").decode()


def _blank_like(jpeg: bytes) -> bytes:
    size = Image.open(io.BytesIO(jpeg)).size
    return jpeg_bytes(Image.new("RGB", size, "grey"), longest_side=max(size))


def _without_rejected(options: dict[str, Any], status: int, message: str) -> dict[str, Any]:
    """Reasoning models refuse a temperature and `max_tokens`, and say so. A refused request costs nothing."""
    accepted = dict(options)
    if status == 400 and "temperature" in message:
        accepted.pop("temperature", None)
    if status == 400 and "max_completion_tokens" in message and "max_tokens" in accepted:
        accepted["max_completion_tokens"] = accepted.pop("max_tokens")
    return accepted
