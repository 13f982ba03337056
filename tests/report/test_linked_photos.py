import base64
import io
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image

from streetsense.cli import main
from streetsense.imagery.encoding import jpeg_bytes
from streetsense.imagery.providers import web
from streetsense.report.illustrations import illustration
from streetsense.report.linked_photos import LinkedPhotos
from streetsense.study.store import open_study
from streetsense.study.withdrawn import KnownPhoto, record_withdrawal
from streetsense.study.writing import update_study
from streetsense.vision.privacy import sharing

RED = pytest.approx((255, 0, 0), abs=6)


@pytest.fixture
def server(monkeypatch):
    """Serves a red photo at /red, a page at /text, and nothing at /gone. /cut hangs up."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    photo = Image.new("RGB", (320, 240), "red")
    photo.paste("white", (150, 100, 170, 120))  # a face
    bodies = {"/red": jpeg_bytes(photo, longest_side=320), "/text": b"<html>"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            if self.path != "/cut":
                self.send_response(200 if self.path in bodies else 404)
                self.end_headers()
                self.wfile.write(bodies.get(self.path, b""))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.address = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def as_if_public(server, monkeypatch):
    monkeypatch.setattr(web, "is_public", lambda url: url.port == server.server_port)


def changed_demo(server, **columns):
    """Linz as the user's own study, with its links leading to the server."""
    linz = open_study("linz")
    return update_study(linz, photos=linz.photos.assign(url=f"{server.address}/red", **columns))


@pytest.mark.slow
def test_a_report_on_a_changed_demo_fetches_its_photos_only_when_asked(tmp_path, server, as_if_public):
    changed_demo(server)
    command = ["report", "linz", str(tmp_path / "brief.html")]
    assert (main(command), server.asked) == (0, [])
    assert main([*command, "--fetch-photos"]) == 0
    page = (tmp_path / "brief.html").read_text()
    jpegs = re.findall(r'<img[^>]+src="data:image/jpeg;base64,([^"]+)', page)
    corners = [Image.open(io.BytesIO(base64.b64decode(jpeg))).getpixel((5, 5)) for jpeg in jpegs]
    assert corners
    assert corners == [RED] * len(corners)
    assert "Mapillary contributors, CC BY-SA" in page
    assert "not at hand" not in page


@pytest.mark.parametrize(("blurred_by", "shows_face"), [("Mapillary", True), ("", False)])
def test_a_linked_photo_that_nobody_blurred_is_blurred(
    server, as_if_public, monkeypatch, blurred_by, shows_face
):
    monkeypatch.setattr(sharing, "_find_regions", lambda *_: np.array([[0.2, 0.1, 0.8, 0.9]]))
    picture = illustration(changed_demo(server, blurred_by=blurred_by), 0, "A street", linked=LinkedPhotos())
    image = Image.open(io.BytesIO(picture.content))
    assert image.getpixel((5, 5)) == RED
    assert (image.getpixel((160, 110))[1] > 200) == shows_face


def test_a_withdrawn_photo_is_neither_fetched_nor_linked_to(server, as_if_public):
    study = changed_demo(server)
    record_withdrawal([KnownPhoto(study.photos["file"][0], study.embeddings[0])])
    picture = illustration(study, 0, "A street", linked=LinkedPhotos())
    assert (picture.kind, picture.address, server.asked) == ("svg", "", [])


def test_a_link_into_the_readers_own_network_is_not_followed(server):
    assert LinkedPhotos().fetch(f"{server.address}/red", None, shortest_side=200) is None
    assert server.asked == []


def test_dead_links_are_passed_over_and_a_dead_host_is_given_up(server, as_if_public):
    linked, paths = LinkedPhotos(), ["/gone", "/text", "/gone", "/red", "/cut", "/cut", "/red"]
    found = [linked.fetch(server.address + path, None, shortest_side=200) is not None for path in paths]
    assert found == [False, False, False, True, False, False, False]
    assert server.asked == paths[:-1]
