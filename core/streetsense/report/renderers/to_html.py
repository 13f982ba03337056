"""A document as one web page, with no script, that opens without a network and prints on A4."""

from pathlib import Path

import jinja2

from streetsense.imagery.encoding import data_uri
from streetsense.report.document import UNCAPTIONED, Document, Picture


def render(document: Document) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"kind": lambda block: type(block).__name__, "source": _source}
    return templates.get_template("report.html").render(document=document, uncaptioned=UNCAPTIONED).encode()


def _source(picture: Picture) -> str:
    return data_uri(picture.content, "svg+xml" if picture.kind == "svg" else picture.kind)
