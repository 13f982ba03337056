"""The street elements that a class map tells apart."""

# Name and label. A class map's pixel holds the position in this table, and a study's column is `share_<name>`.
ELEMENTS = {
    "sky": "Sky",
    "building": "Buildings",
    "wall": "Walls",
    "fence": "Fences",
    "road": "Road",
    "sidewalk": "Sidewalk",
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
