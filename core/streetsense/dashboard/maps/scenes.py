"""A map's layers as the browser is told of them: pydeck's description of each, and where its data is."""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pydeck as pdk

from streetsense.dashboard.maps.layers import MapLayer
from streetsense.dashboard.maps.packing import Packed, pack_json
from streetsense.dashboard.shell.parcels import Parcel


def active_layer(layers: Sequence[MapLayer]) -> MapLayer | None:
    """The one that shows tooltips and takes clicks: the topmost that can."""
    return next((layer for layer in reversed(layers) if layer.tooltips or layer.rows_of), None)


@dataclass
class Consignment:
    """Describes things for the browser, and gathers the parcels that it will then ask for."""

    parcels: list[Parcel] = field(default_factory=list)

    def scene(self, layers: Sequence[MapLayer]) -> dict[str, Any]:
        active = active_layer(layers)
        subjects = {layer.subject for layer in layers if not layer.is_backdrop}
        backdrop = [layer for layer in layers if layer.is_backdrop and layer.subject not in subjects]
        seen: Counter[str] = Counter()
        described = []
        for layer in [*backdrop, *(layer for layer in layers if not layer.is_backdrop)]:
            settings = {name: value for name, value in layer.settings.items() if name != "data"}
            # Named by its look and not its position, so that it is kept when another is put under it.
            look = f"{layer.kind}-{zlib.crc32(repr(settings).encode())}"
            seen[look] += 1
            description = json.loads(pdk.Layer(layer.kind, id=f"{look}-{seen[look]}", **settings).to_json())
            described.append({"description": description, **self._parts(layer, is_active=layer is active)})
        return {"layers": described, "note": active.note if active else ""}

    def data(self, packed: Packed | None) -> dict[str, Any] | None:
        if packed is None:
            return None
        if packed.inline is None:
            self.parcels.append(packed.parcel)
        return {"address": packed.parcel.address, "format": packed.format, "inline": packed.inline}

    def _parts(self, layer: MapLayer, *, is_active: bool) -> dict[str, Any]:
        data = dict(layer.data)
        if "data" in layer.settings:
            data["data"] = pack_json(layer.settings["data"])
        parts = {
            "data": {name: self.data(packed) for name, packed in data.items()},
            "labels": self.data(layer.labels),
            "isBackdrop": layer.is_backdrop,
            "isActive": is_active,
        }
        if is_active and (tooltips := layer.tooltips):
            columns = [
                {"data": {name: self.data(p) for name, p in column.data.items()}, "decimals": column.decimals}
                for column in tooltips.columns
            ]
            choice = self.data(tooltips.choice)
            parts["tooltips"] = {"templates": list(tooltips.templates), "choice": choice, "columns": columns}
        return parts
