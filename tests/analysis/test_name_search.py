import pytest

from streetsense.analysis.name_search import NameIndex, looks_like_a_name

NAMES = ["Euston Road", "Euston Square", "Prescot Street", "St. John's Wood Road", "Landstraße", "W 42nd St"]


@pytest.mark.parametrize(
    ("typed", "same", "holding", "alike"),
    [
        ("Euston Rd", [0], [], []),
        ("euston sq.", [1], [], []),
        ("euston", [], [0, 1], []),
        ("Euston R", [], [0], []),
        ("12 Euston Rd, London", [0], [], []),
        ("saint johns wood rd", [3], [], []),
        ("Landstr.", [4], [], []),
        ("Land Strasse", [4], [], []),
        ("West 42nd Street", [5], [], []),
        ("Prescott Street", [], [], [2]),
        ("Euston Avenue", [], [], [0, 1]),
        ("Baker Street", [], [], []),
        ("graffiti", [], [], []),
        (" ?! ", [], [], []),
    ],
)
def test_a_name_is_found_as_people_type_it(typed, same, holding, alike):
    matches = NameIndex(NAMES).search(typed)
    assert (matches.same, matches.holding, matches.alike) == (same, holding, alike)


def test_a_name_is_told_from_a_scene():
    names = ["baker street", "Piccadilly", "Market Street", "rue de rivoli", "getreidegasse", "sw1a 1aa"]
    scenes = ["graffiti", "street trees", "A narrow street", "tree-lined avenue", "cycle lane", "bridge"]
    scenes += ["blank wall along the street", "elevated railway over the street"]
    scenes += ["Shutters Facing The Street", "CCTV on a pole", "high brick wall topped by street furniture"]
    names += ["The Street", "Avenue of the Americas", "Old Kent Road, London SE1"]
    assert list(filter(looks_like_a_name, names + scenes)) == names
