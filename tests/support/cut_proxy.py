"""A relay on the loopback that stands for a phone's signal, which can be cut in two ways."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

_LOOK_EVERY_S = 0.05


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy, phone = self.server, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.target)) as server:
            while not proxy.is_cut:
                for source in select.select([phone, server], [], [], _LOOK_EVERY_S)[0]:
                    chunk = source.recv(65536)
                    if not chunk or proxy.is_cut or (source is server and proxy.loses_replies):
                        return
                    (server if source is phone else phone).sendall(chunk)


class CutProxy(ThreadingTCPServer):
    """Nothing passes while it `is_cut`. While it `loses_replies`, requests arrive and then the line drops."""

    daemon_threads = True
    request_queue_size = 128
    is_cut = loses_replies = False

    def __init__(self, target: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = target
        self.url = f"http://127.0.0.1:{self.server_address[1]}"


@contextmanager
def cut_proxy(port: int) -> Iterator[CutProxy]:
    with CutProxy(port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.is_cut = True
            proxy.shutdown()
