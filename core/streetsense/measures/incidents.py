"""What a layer of incidents is called where it serves as a measure."""

PREFIX = "incidents:"
GROUP = "Incidents"


def column_of(label: str) -> str:
    return f"{PREFIX}{label}"


def label_of(column: str) -> str:
    """The label of the layer that a column stands for, or "" if it is any other column."""
    return column.removeprefix(PREFIX) if column.startswith(PREFIX) else ""


def heading(label: str) -> str:
    """The label with a capital. The rest stays as it was typed."""
    return label[:1].upper() + label[1:]
