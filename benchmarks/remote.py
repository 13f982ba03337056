"""A visitor without a browser. It speaks Streamlit's own protocol, so its timings are the server's alone."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.AutoRerun_pb2 import AutoRerun
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect
from websockets.typing import Subprotocol

_PATIENCE_S = 1800
# Choosing another study would leave the one being timed.
_LEFT_ALONE = {"Study", "Studies", "Places to compare"}


@dataclass
class Control:
    """A widget, with the value it has at first and others to try, each under the name of the change."""

    label: str
    first: WidgetState
    others: dict[str, WidgetState]


@dataclass
class Answer:
    """What a page sent. It answered after `seconds`, perhaps with a progress bar, and then had its result."""

    change: str
    seconds: float = 0.0
    ready_seconds: float = 0.0
    megabytes: float = 0.0
    controls: list[Control] = field(default_factory=list)
    exceptions: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class RemoteVisit:
    """One session on one page."""

    def __init__(self, url: str, page: str, **query: str) -> None:
        address = f"{url.replace('http', 'ws', 1)}/_stcore/stream"
        self._socket = connect(
            address, subprotocols=[Subprotocol("streamlit")], max_size=None, ping_interval=None, proxy=None
        )
        self._page, self._query, self._page_hash = page, urlencode(query), ""

    def close(self) -> None:
        self._socket.close()

    def run(self, change: str = "open", state: WidgetState | None = None) -> Answer:
        """Run the page with one widget set anew, and follow any progress bar as a browser does."""
        request = BackMsg()
        request.rerun_script.widget_states.widgets.extend([state] if state and state.id else [])
        answer, started = Answer(change), time.perf_counter()
        timer = self._exchange(request, answer, None)
        answer.seconds = time.perf_counter() - started
        while timer:
            time.sleep(timer.interval)
            request = BackMsg()
            request.rerun_script.fragment_id, request.rerun_script.is_auto_rerun = timer.fragment_id, True
            timer = self._exchange(request, answer, timer)
        answer.ready_seconds = time.perf_counter() - started
        return answer

    def _exchange(self, request: BackMsg, answer: Answer, timer: AutoRerun | None) -> AutoRerun | None:
        """Send a request and read until the page has finished. Returns the timer that is then running."""
        request.rerun_script.page_name, request.rerun_script.query_string = self._page, self._query
        request.rerun_script.page_script_hash = self._page_hash
        tab_bars: dict[tuple[int, ...], Control] = {}
        self._socket.send(request.SerializeToString())
        while True:
            packet = self._socket.recv(_PATIENCE_S, decode=False)
            message = ForwardMsg.FromString(packet)
            answer.megabytes += len(packet) / 1e6
            if message.HasField("page_info_changed"):
                self._query = message.page_info_changed.query_string
            elif message.HasField("navigation"):
                self._page_hash = message.navigation.page_script_hash
            elif message.HasField("auto_rerun"):
                timer = message.auto_rerun
            elif message.HasField("delta"):
                _note(message, answer, tab_bars)
            elif message.HasField("script_finished"):
                if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    return timer
                answer.controls.clear()
                timer = None

    def try_every_control(self, answer: Answer, tried: set[str] | None = None) -> Iterator[Answer]:
        """Change each control, and those that the change reveals, then set it back."""
        tried = set() if tried is None else tried
        fresh = [control for control in answer.controls if control.label not in tried | _LEFT_ALONE]
        tried.update(control.label for control in fresh)
        for control in fresh:
            for change, state in control.others.items():
                changed = self.run(change, state)
                yield changed
                yield from self.try_every_control(changed, tried)
            self.run("back", control.first)


def _note(message: ForwardMsg, answer: Answer, tab_bars: dict[tuple[int, ...], Control]) -> None:
    element, block, path = (
        message.delta.new_element,
        message.delta.add_block,
        tuple(message.metadata.delta_path),
    )
    kind = element.WhichOneof("type")
    if kind == "exception":
        answer.exceptions.append(element.exception.type)
    elif kind == "alert" and element.alert.format == Alert.ERROR:
        answer.errors.append(element.alert.body)
    elif kind and (control := _control(kind, widget := getattr(element, kind)) or _gesture(kind, widget)):
        answer.controls.append(control)
    elif opener := block.expandable.id:
        first, opened = (WidgetState(id=opener, bool_value=is_open) for is_open in (False, True))
        answer.controls.append(Control(block.expandable.label, first, {block.expandable.label: opened}))
    elif block.tab_container.id:
        tab_bars[path] = Control("", WidgetState(id=block.tab_container.id), {})
    elif block.HasField("tab") and (bar := tab_bars.get(path[:-1])):
        state = WidgetState(id=bar.first.id, string_value=block.tab.label)
        if bar.label:
            bar.others[block.tab.label] = state
        else:
            bar.label, bar.first = f"Tabs from {block.tab.label}", state
            answer.controls.append(bar)


def _control(kind: str, widget: Any) -> Control | None:
    """The values to try: every option of a switch, the next and last of a list, and a slider's next."""
    values: list[dict[str, Any]]
    if kind in {"selectbox", "radio"} and widget.options:
        first = widget.raw_value if widget.set_value else widget.options[widget.default]
        others = [option for option in widget.options if option != first]
        others = others[:: max(1, len(others) - 1)] if kind == "selectbox" else others
        values = [{"string_value": option} for option in (first, *others)]
    elif kind == "button_group":
        options = [f"{option.content_icon} {option.content}".strip() for option in widget.options]
        chosen = list(widget.raw_values) if widget.set_value else [options[i] for i in widget.default]
        choices = [chosen, *([option] for option in options if option not in chosen)]
        values = [{"string_array_value": {"data": choice}} for choice in choices]
    elif kind == "multiselect" and widget.options:
        chosen = list(widget.raw_values) if widget.set_value else [widget.options[i] for i in widget.default]
        values = [{"string_array_value": {"data": c}} for c in (chosen, chosen[:-1] or widget.options[:1])]
    elif kind == "checkbox":
        values = [{"bool_value": value} for value in (widget.default, not widget.default)]
    elif kind == "slider" and not widget.options:
        start = widget.default[0] + (widget.step if widget.default[0] < widget.max else -widget.step)
        values = [{"double_array_value": {"data": v}} for v in (widget.default, [start, *widget.default[1:]])]
    else:
        return None
    if widget.disabled or widget.form_id:
        return None
    states = [WidgetState(id=widget.id, **value) for value in values]
    named = {f"{widget.label}{_chosen(state)}".replace("\\", ""): state for state in states[1:]}
    return Control(widget.label, states[0], named)


def _gesture(kind: str, widget: Any) -> Control | None:
    """A box round part of a chart."""
    if kind != "plotly_chart" or not widget.selection_mode:
        return None
    box = {"points": [], "point_indices": [], "lasso": [], "box": [{"x": [-99, 5], "y": [-99, 99]}]}
    label, drawn = "Draw round dots", WidgetState(id=widget.id, string_value=json.dumps({"selection": box}))
    return Control(label, WidgetState(), {label: drawn})


def _chosen(state: WidgetState) -> str:
    options = [state.string_value] if state.string_value else state.string_array_value.data
    return f": {options[0]}" if len(options) == 1 else ""
