"""A view's state, which lives in its address and nowhere else.

Widgets are set from the address on every run, and write to it only when the user changes them. So each change
is one step of the browser's history, and a reload, Back and a copied link all show what the address says.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, TypeAlias, TypeVar, cast
from urllib.parse import urlencode

import streamlit as st

from streetsense.dashboard.shell.text import plain

Value = TypeVar("Value")
Address: TypeAlias = dict[str, list[str]]

# These go along to every other view. The rest belong to one view of one study.
SHARED = ("study", "scores", "measure")
_MOST_QUOTED = 60
# Beyond this, a browser's numbers skip whole units, and Streamlit refuses them.
_LARGEST_NUMBER = 2**53


def arrive(page: str) -> None:
    """Begin a run of this page."""
    st.session_state.update(
        {"page-shown": page, "page-settings": {}, "page-notices": None, "page-credits": ""}
    )
    st.session_state.update({"page-said": set(), "page-run": current_run() + 1})
    _remember()


def current_page() -> str:
    return str(st.session_state.get("page-shown", ""))


def current_run() -> int:
    """Counts the session's runs of a whole page."""
    return int(st.session_state.get("page-run", 0))


def link(**values: object) -> None:
    """Change the address, as one step of history. None takes a key out, and a list repeats it.

    Call it from a callback, or follow it with `st.rerun()`, so that the whole page sees the change.
    """
    wanted = _changed(current_address(), values)
    if wanted != current_address():
        st.query_params.from_dict(wanted)
        _remember()


def address_of(page: str, *, resume: bool = True, **values: object) -> str:
    """A link to a view, with the shared choices, these values and, to `resume`, what it last showed."""
    shared = {key: texts for key, texts in current_address().items() if key in SHARED}
    study = tuple(_changed(shared, values).get("study", ()))
    last = st.session_state.get("page-addresses", {}).get((page, study), {}) if resume else {}
    query = urlencode(_changed(shared | last, values), doseq=True)
    return f"./{page}?{query}" if query else f"./{page}"


def share_with(pages: Iterable[str], keys: Iterable[str]) -> None:
    """Have these views resume with this one's values of `keys`. Call it before links to them are drawn."""
    address = current_address()
    last = st.session_state.setdefault("page-addresses", {})
    for page in pages:
        view = page, tuple(address.get("study", ()))
        last[view] = _changed(last.get(view, {}), {key: address.get(key) for key in keys})


def linked(widget: Callable[..., Any], label: str, *, key: str, default: Value, **settings: Any) -> Value:
    """A toggle, slider, number or text box whose value stands in the address as `?key=`.

    `default` gives the type: a bool, int, float, str or date, or a tuple of two for a range.
    """

    def read(texts: list[str]) -> Any:
        if not isinstance(default, tuple):
            return _parsed(texts[-1], default, settings)
        return tuple(sorted(_parsed(text, end, settings) for text, end in zip(texts, default, strict=True)))

    value = _wanted(label, key, default, read)
    # Setting a text box on every run would wipe what is being typed.
    if not isinstance(default, str) or st.session_state.get(key) != value:
        st.session_state[key] = value
    return cast("Value", widget(label, key=key, **_writing(key, settings)))


def linked_choice(
    label: str,
    options: Mapping[Value, str],
    *,
    key: str,
    default: Value | None = None,
    widget: Callable[..., Any] = st.selectbox,
    **settings: Any,
) -> Value:
    """Choose a key of `options`, shown by its value. The address holds the choice as `?key=`."""
    by_text = {_text(option): option for option in options}
    first = default if default in options else next(iter(options))
    st.session_state[key] = _wanted(label, key, first, lambda texts: by_text[texts[-1]])
    chosen = widget(label, list(options), format_func=options.get, key=key, **_writing(key, settings))
    return cast("Value", chosen)


def linked_choices(
    label: str,
    options: Mapping[str, str],
    *,
    key: str,
    default: Sequence[str] = (),
    widget: Callable[..., Any] = st.multiselect,
    **settings: Any,
) -> list[str]:
    """Choose any keys of `options`. The address repeats `key=` for each."""

    def read(texts: list[str]) -> list[str]:
        chosen = [text for text in dict.fromkeys(texts) if text]
        if not set(chosen) <= set(options) or len(chosen) > (settings.get("max_selections") or len(options)):
            raise KeyError(key)
        return chosen

    st.session_state[key] = _wanted(label, key, list(default), read)
    return list(widget(label, list(options), format_func=options.get, key=key, **_writing(key, settings)))


def linked_tabs(labels: Sequence[str], *, key: str) -> Sequence[Any]:
    """Tabs, of which the address holds the open one. Draw only into the tab that is `open`."""
    st.session_state[key] = _wanted("Tab", key, labels[0], lambda texts: labels[labels.index(texts[-1])])
    return st.tabs(labels, key=key, **_writing(key, {}))


def linked_selection(key: str, known: Callable[[str], bool], *, what: str) -> str | None:
    """The selection that `link(key=...)` made. One that is not `known` is None, and the page says so."""

    def read(texts: list[str]) -> str:
        if not known(texts[-1]):
            raise KeyError(key)
        return texts[-1]

    return _wanted(what, key, None, read)


def shown_settings() -> Address:
    """Every linked value that this run has read so far, defaults included."""
    settings: Address = st.session_state.setdefault("page-settings", {})
    return settings


def say_gone(what: str, name: str) -> None:
    """Say, at the top of the page, that the address asks for something that is not here."""
    quoted = name if len(name) <= _MOST_QUOTED else f"{name[:_MOST_QUOTED]}…"
    message = (
        f"{what}: this link asks for “{quoted}”, which is not here. It may have been renamed or removed."
    )
    said = st.session_state.setdefault("page-said", set())
    if message not in said:
        said.add(message)
        (st.session_state.get("page-notices") or st).warning(plain(message), icon=":material/link_off:")


def say_not_offered(key: str, sentence: str) -> None:
    """Explain, at the top of the page, a value in the address that exists but that this view cannot show."""
    st.session_state.setdefault("page-understood", set()).add((key, *st.query_params.get_all(key)))
    (st.session_state.get("page-notices") or st).caption(plain(sentence))


def _wanted(label: str, key: str, default: Any, read: Callable[[list[str]], Any]) -> Any:
    value = default
    texts = st.query_params.get_all(key)
    # A choice that the user made, and that their next choice ruled out, is no broken link.
    understood = st.session_state.setdefault("page-understood", set())
    try:
        if texts:
            value = read(texts)
            understood.add((key, *texts))
    except (KeyError, ValueError):
        if (key, *texts) not in understood:
            say_gone(label, ", ".join(texts))
    if value is not None:
        shown_settings()[key] = _texts(value)
    return value


def _writing(key: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The widget's settings, with the callback that writes its value. Keys that it `clears` go too.

    The widgets that it `keeps` have their present values written, since their defaults depend on this one.
    """
    clears = settings.pop("clears", ())
    keeps = settings.pop("keeps", ())
    then = settings.pop("on_change", None)

    def write() -> None:
        # After a run that was cut short, Streamlit may have forgotten some of the widgets.
        values = {name: st.session_state[name] for name in (*keeps, key) if name in st.session_state}
        link(**dict.fromkeys(clears) | values)
        if then:
            then()

    return settings | {"on_change": write}


def _parsed(text: str, like: Any, limits: Mapping[str, Any]) -> Any:
    if isinstance(like, str):
        return text[: limits.get("max_chars")]
    if isinstance(like, bool):
        return {"1": True, "0": False}[text]
    value: Any = date.fromisoformat(text) if isinstance(like, date) else type(like)(text)
    low, high = limits.get("min_value"), limits.get("max_value")
    is_outside = (low is not None and value < low) or (high is not None and value > high)
    if is_outside or (not isinstance(value, date) and not math.fabs(float(text)) < _LARGEST_NUMBER):
        raise ValueError(text)
    return value


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)


def _texts(value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_text(item) for item in value] or [""]
    return [_text(value)]


def current_address() -> Address:
    return {key: st.query_params.get_all(key) for key in st.query_params}


def _changed(address: Address, values: Mapping[str, object]) -> Address:
    merged: dict[str, object] = {**address, **values}
    return {key: _texts(value) for key, value in merged.items() if value is not None}


def _remember() -> None:
    address = current_address()
    own = {key: texts for key, texts in address.items() if key not in SHARED}
    st.session_state.setdefault("page-addresses", {})[current_page(), tuple(address.get("study", ()))] = own
