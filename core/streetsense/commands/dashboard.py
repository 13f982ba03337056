"""`streetsense dashboard`."""

import argparse
import os
import socket
import subprocess
import sys
from pathlib import Path

from streetsense.commands.terminal import Commands
from streetsense.errors import InputError

_THIS_COMPUTER = ("127.0.0.1", "localhost", "::1")
_SMALLER_UPLOADS = "--server.maxUploadSize=200"


def register(commands: Commands) -> None:
    parser = commands.add_parser("dashboard", help="open the dashboard")
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument(
        "--address",
        default=_THIS_COMPUTER[0],
        help="default: %(default)s, this computer only",
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name under which a proxy serves the dashboard; may be repeated",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser window")
    parser.set_defaults(run=_run)


def restart_advice(*, on_network: bool, host: str = "") -> str:
    """How to start the dashboard so that it listens to the network, answers to `host`, or both."""
    options = ["--address 0.0.0.0"] if on_network else []
    if host:
        options.append(f"--allow-host {host}")
    return (
        f"Stop it, and add {' '.join(options)} to the command streetsense dashboard when you start it again."
    )


def _run(arguments: argparse.Namespace) -> int:
    # A wheel carries the script inside the package and a checkout has it on top. Either way, Streamlit
    # reads the theme and the privacy settings from the .streamlit folder beside it.
    package = Path(__file__).parents[1]
    script = next(
        path for path in (package / "launcher/app.py", package.parents[1] / "app.py") if path.is_file()
    )
    command = [sys.executable, "-m", "streamlit", "run", str(script), f"--server.address={arguments.address}"]
    if arguments.port is not None:
        _refuse_unusable(arguments.address, arguments.port)
        command.append(f"--server.port={arguments.port}")
    command += hosting_options(arguments.address, arguments.allow_host)
    if arguments.no_browser:
        command.append("--server.headless=true")
    if os.name == "posix":
        # Becoming the server means that stopping this process stops it.
        os.execv(sys.executable, command)
    return subprocess.call(command)


def hosting_options(address: str, names: list[str]) -> list[str]:
    """Streamlit's options for a dashboard that others reach, if they do."""
    access = os.environ.get("STREETSENSE_ACCESS", "").strip().lower()
    if address in _THIS_COMPUTER and not access and not names:
        return []
    # Under any name, another site could point its own at this computer and so become the owner.
    hosts = [*_THIS_COMPUTER, *names] if names or access == "owner" else ["*"]
    return [_SMALLER_UPLOADS, *(f"--server.allowedHosts={host}" for host in hosts)]


def _refuse_unusable(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {address}, port {port} ({error}): try another --port.") from error
