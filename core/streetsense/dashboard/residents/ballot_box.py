"""The web address from which a ballot gets its photos, and to which it posts its answers.

These are plain requests, which a phone can repeat until they succeed. A Streamlit session cannot carry votes,
since it ends with the server or a few minutes after a cut.
"""

import json
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from streetsense.dashboard.shell.access import has_owners_rights, is_served_as
from streetsense.dashboard.shell.launch import base_path
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.errors import InputError, ModelUnavailableError

if TYPE_CHECKING:
    from streetsense.perception.votes.polls import Poll

# Several times what a phone sends at once.
_LONGEST_MESSAGE_BYTES = 100_000
# A photo may be withdrawn at any time, so neither a browser nor a proxy may keep it.
_NOT_KEPT = {"Cache-Control": "no-store"}


def ballot_route() -> Route:
    return Route(f"{base_path()}/ballot", _serve, methods=["GET", "POST"])


def ballot_address(name: str, identity: str) -> str:
    """Where a poll's ballot posts. With `&photo=` and a number, it gives that photo."""
    return f"./ballot?{urlencode({'poll': name, 'identity': identity})}"


async def _serve(request: Request) -> Response:
    if not is_served_as(request.url.hostname or ""):
        return _refusal(403, "StreetSense is not served under this name.")
    body = b""
    if request.method == "POST":
        # Another site's page cannot send this type without leave, which it never gets.
        if request.headers.get("Content-Type") != "application/json":
            return _refusal(415, "A ballot sends JSON.")
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > _LONGEST_MESSAGE_BYTES:
                    return _refusal(413, "The message is too long.")
        except ClientDisconnect:
            return _refusal(400, "The message was cut short.")
    return await run_in_threadpool(_respond, request, body)


def _respond(request: Request, body: bytes) -> Response:
    wait_for_libraries()
    from streetsense.perception.votes.booth import exchange
    from streetsense.perception.votes.polls import InvalidAnswerError, list_polls, open_poll

    name = request.query_params.get("poll", "")
    is_organiser = has_owners_rights(request.cookies, request.headers)
    try:
        poll = open_poll(name) if name in list_polls() else None
        if poll is None or poll.identity != request.query_params.get("identity"):
            return _refusal(410, "This poll has been deleted. Ask whoever sent you the link.")
        if request.method == "POST":
            return JSONResponse(exchange(poll, json.loads(body), is_organiser=is_organiser))
        if not (is_organiser or poll.settings()["is_open"]):
            return _refusal(403, "This poll is closed.")
        return _photo(poll, int(request.query_params.get("photo", "")))
    except InvalidAnswerError as error:
        return _refusal(400, str(error))
    except InputError as error:  # Such as a full disk, which the organiser can mend.
        return _refusal(503, str(error))
    except ModelUnavailableError:
        return _refusal(503, "The photo could not be blurred.")
    except (ValueError, RecursionError):
        return _refusal(400, "This is not a request from a ballot.")


def _photo(poll: "Poll", photo: int) -> Response:
    if 0 <= photo < len(poll.photos) and photo not in poll.withdrawn():
        if picture := poll.public_picture(photo):
            return Response(picture, media_type="image/jpeg", headers=_NOT_KEPT)
        if link := poll.photos["url"][photo]:
            return RedirectResponse(link, headers=_NOT_KEPT)
    return _refusal(404, "There is no such photo.")


def _refusal(status: int, problem: str) -> Response:
    return JSONResponse({"problem": problem}, status, headers=_NOT_KEPT)
