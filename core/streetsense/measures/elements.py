"""The street elements that a class map tells apart."""

import re

# Name and label. A class map's pixel holds the position in this table; a study's column is `share_<name>`.
ELEMENTS = {
    "sky": "Sky",
    "building": "Buildings",
    "wall": "Walls",
    "fence": "Fences",
    "road": "Road",
    "sidewalk": "Footway",
    "tree": "Trees",
    "grass": "Grass",
    "plant": "Shrubs and flowers",
    "pole": "Poles",
    "sign": "Signs",
    "traffic_light": "Traffic lights",
    "car": "Cars",
    "truck_or_bus": "Trucks and buses",
    "two_wheeler": "Bicycles and motorcycles",
    "person": "People",
    "bridge": "Bridges",
    "awning": "Awnings",
    "bin": "Bins",
    "water": "Water",
    "earth": "Bare earth",
    "mountain": "Hills",
    "other": "Other objects",
}

# The groups of the salient element mix. A study's column is `salient_<name>`.
SALIENT_GROUPS = {
    "building": "Buildings",
    "nature": "Nature",
    "road": "Road",
    "vehicle": "Vehicles",
    "people": "People",
    "infrastructure": "Street infrastructure",
}

# What a class map holds where the photo shows the camera car's own bonnet or dashboard, which is no element.
CAMERA_CAR = len(ELEMENTS)

# Kindred elements share a hue and differ in lightness, so that the map also reads without colour vision.
ELEMENT_COLOURS = {
    "sky": "#88ccee",
    "building": "#c98a4b",
    "wall": "#8a5a2b",
    "fence": "#e6c99c",
    "road": "#555566",
    "sidewalk": "#e3b5dc",
    "tree": "#117733",
    "grass": "#a6d96a",
    "plant": "#44aa99",
    "pole": "#fff7bc",
    "sign": "#f0e442",
    "traffic_light": "#ff9d00",
    "car": "#2c5fd0",
    "truck_or_bus": "#332288",
    "two_wheeler": "#aa4499",
    "person": "#e8262d",
    "bridge": "#882255",
    "awning": "#cc6677",
    "bin": "#00e0d0",
    "water": "#0a8fb5",
    "earth": "#999933",
    "mountain": "#5f7161",
    "other": "#bbbbbb",
}
CAMERA_CAR_COLOUR = "#111111"

# The elements of each salient group. As in the Shenzhen paper, sidewalk is infrastructure and sky is nature.
GROUP_ELEMENTS = {
    "building": ("building", "wall"),
    "nature": ("tree", "plant", "grass", "earth", "sky", "water", "mountain"),
    "road": ("road",),
    "vehicle": ("car", "truck_or_bus", "two_wheeler"),
    "people": ("person",),
    "infrastructure": ("sidewalk", "bridge", "sign", "traffic_light", "fence", "pole", "awning", "bin"),
}

# What ADE20K, Cityscapes and Mapillary Vistas call each element, besides our own name for it.
_OTHER_NAMES = {
    "building": "house, skyscraper, hovel, tower, door, windowpane, window, column, base, garage, grandstand",
    "fence": "railing, bannister, guard rail, barrier, other barrier, temporary barrier, separator",
    "road": "runway, bike lane, crosswalk, crosswalk plain, parking, parking aisle, service lane, driveway, "
    "road shoulder, lane marking, marking, manhole, catch basin, pothole",
    "sidewalk": "pavement, path, curb, curb cut, pedestrian area, traffic island, stairs, stairway, step",
    "tree": "vegetation, palm, palm tree",
    "grass": "terrain, field",
    "plant": "flower",
    "pole": "polegroup, pole group, utility pole, streetlight, street light, traffic sign frame",
    "sign": "signboard, traffic sign, trade name, poster, billboard, banner, signage, bulletin board",
    "car": "van, other vehicle, caravan",
    "truck_or_bus": "truck, bus, trailer",
    "two_wheeler": "bicycle, motorcycle, minibike, motorbike",
    "person": "rider, bicyclist, motorcyclist, other rider, person group, pedestrian",
    "bridge": "tunnel",
    "awning": "canopy",
    "bin": "ashcan, trash can",
    "water": "sea, river, lake, waterfall, swimming pool",
    "earth": "sand, land, dirt track",
    "mountain": "hill, rock",
    "camera_car": "ego vehicle, car mount",
}
_ELEMENT_OF = {name.replace("_", " "): name for name in ELEMENTS} | {
    label: name for name, labels in _OTHER_NAMES.items() for label in labels.split(", ")
}


def element_for_label(label: str) -> str:
    """The element that a segmenter's label stands for: "other" if none, or "camera_car".

    Labels may be ADE20K's lists of synonyms ("building, edifice"), or Mapillary's in either spelling
    ("Traffic Sign (Front)", "object--traffic-sign--front").
    """
    first_name = re.split(r"[,;(]| - ", label.casefold())[0]
    for part in reversed(first_name.split("--")):
        if element := _ELEMENT_OF.get(re.sub(r"[-_]", " ", part).strip()):
            return element
    return "other"
