"""Keeping users' text as text, in each of the languages that a page speaks."""

import html
import re

# An invisible character that breaks up what would be read as a link, an emoji or an expression.
_JOINER = "\u2060"


def plain(text: object) -> str:
    """For whatever renders Markdown: headings, captions, alerts, labels, radio and pill options."""
    unlinked = re.sub(r"(?i)(:(?=[^\s\d])|@|www(?=\.))", rf"\1{_JOINER}", " ".join(str(text).split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def chart_text(text: object) -> str:
    """For Plotly's titles, names, ticks and hover text, which render some HTML and fill in `%{...}`."""
    return html.escape(str(text), quote=False).replace("%{", f"%{_JOINER}{{")
