"""The address at which residents' phones find a poll."""

import ipaddress
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode, urlsplit

import psutil

from streetsense.commands.dashboard import restart_advice
from streetsense.errors import InputError

Reach = Literal["this computer", "this network", "anywhere"]


@dataclass(frozen=True)
class Invitation:
    link: str
    reach: Reach


def invitation(site: str, poll: str) -> Invitation:
    """The ballot's link on a site. Any of its addresses will do, even the owner's: its secrets are cut."""
    try:
        parts = urlsplit(site.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in site.strip():
        raise InputError("Give an address that starts with https:// or http://, as a browser shows it.")
    folder, _, page = parts.path.rstrip("/").rpartition("/")
    path = folder if page in ("owner", "residents", "rate", "map") else parts.path.rstrip("/")
    link = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}/rate?{urlencode({'poll': poll})}"
    return Invitation(link, reach_of(parts.hostname or ""))


def reach_of(host: str) -> Reach:
    if host.rpartition(".")[2] == "localhost":
        return "this computer"
    with suppress(ValueError):
        number = ipaddress.ip_address(host)
        if number.is_loopback or number.is_unspecified:
            return "this computer"
        return "anywhere" if number.is_global else "this network"
    return "this network" if "." not in host or host.endswith((".local", ".lan", ".internal")) else "anywhere"


def refusal_of(link: str, *, is_accepted: bool, listening: str, port: int) -> str:
    """Why this server would turn away a phone that follows the link, with the remedy; or "".

    `is_accepted` says whether it answers to the link's host, and `listening` and `port` where it listens.
    """
    parts = urlsplit(link)
    host = parts.hostname or ""
    is_direct = parts.port == port and reach_of(host) == "this network"
    is_unheard = is_direct and host in _own_numbers() and listening not in ("0.0.0.0", "::", host)
    if is_accepted and not is_unheard:
        return ""
    cause = "it does not listen to that network" if is_unheard else f"it does not answer to the name {host}"
    remedy = restart_advice(on_network=is_unheard, host="" if is_accepted else host)
    return f"StreetSense would refuse phones at this address, because {cause}. {remedy}"


def likely_sites(page: str, *, listening: str, allowed: Sequence[str]) -> list[str]:
    """Where others may reach the server that shows this page. The likeliest is first, and the page last."""
    parts = urlsplit(page)
    if reach_of(parts.hostname or "localhost") != "this computer":
        return [page]
    names = [name for name in allowed if "*" not in name and reach_of(name) != "this computer"]
    sites = [f"https://{name}{parts.path}" for name in names if reach_of(name) == "anywhere"]
    if reach_of(listening) != "this computer" or listening in ("0.0.0.0", "::"):
        hosts = _own_numbers() if "*" in allowed else names
        port = f":{parts.port}" if parts.port else ""
        sites += [f"{parts.scheme}://{host}{port}{parts.path}" for host in hosts]
    return [*sites, page]


def _own_numbers() -> list[str]:
    """This computer's addresses on its networks, those of a home or an office first."""
    is_up = {name: state.isup for name, state in psutil.net_if_stats().items()}
    numbers = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if is_up.get(name) and entry.family == socket.AF_INET
    ]
    usable = [str(number) for number in numbers if not (number.is_loopback or number.is_link_local)]
    return sorted(usable, key=lambda number: (not number.startswith("192.168."), number))
