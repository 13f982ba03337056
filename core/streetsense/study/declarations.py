"""What a study remembers of each layer's file, and of how it was read."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

from streetsense.study.intake.roles import Declaration
from streetsense.study.schema import StudyInfo

_SETTING = "layers"


@dataclass(frozen=True, kw_only=True)
class LayerRecord:
    """One layer of a study. Only layers of incidents have a `label`."""

    kind: str
    label: str = ""
    file: str = ""
    rows: int = 0
    # The file's own columns, by which a later edition of it is known.
    header: list[str] = field(default_factory=list)
    # Each role's column, or "none" where the user said so.
    columns: dict[str, str] = field(default_factory=dict)
    meanings: dict[str, dict[str, str]] = field(default_factory=dict)
    where: dict[str, list[str]] = field(default_factory=dict)
    since: str = ""
    until: str = ""

    @property
    def name(self) -> str:
        """What the user calls it, such as "lamps" or "incidents:crime"."""
        return f"{self.kind}:{self.label}" if self.label else self.kind


def layer_records(info: StudyInfo) -> list[LayerRecord]:
    """The layers whose reading is known. Those of an older study are missing."""
    return [LayerRecord(**record) for record in info.settings.get(_SETTING, ())]


def with_record(info: StudyInfo, record: LayerRecord) -> StudyInfo:
    """The study's details with this layer in place of any of its name."""
    records = [other for other in layer_records(info) if other.name != record.name]
    return _with_records(info, [*records, record])


def without_records(info: StudyInfo, names: Collection[str]) -> StudyInfo:
    """The study's details without these layers, or these kinds of layer."""
    records = layer_records(info)
    kept = [record for record in records if record.name not in names and record.kind not in names]
    return info if kept == records else _with_records(info, kept)


def earlier_declaration(info: StudyInfo, kind: str, header: Collection[str]) -> Declaration | None:
    """How the last file of this kind with the same columns was read. Its filters do not carry over."""
    for record in reversed(layer_records(info)):
        if record.kind == kind and set(record.header) == set(header):
            meanings = {
                role: {value.casefold(): meaning for value, meaning in values.items()}
                for role, values in record.meanings.items()
            }
            return Declaration(columns=record.columns, meanings=meanings)
    return None


def _with_records(info: StudyInfo, records: list[LayerRecord]) -> StudyInfo:
    return replace(info, settings=info.settings | {_SETTING: [asdict(record) for record in records]})
