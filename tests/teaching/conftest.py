import pytest

import streetsense as ss
from streetsense.teaching import items
from tests.support.teaching import town_to_teach


@pytest.fixture
def town(tmp_path, monkeypatch):
    """With the item "murals" started from words that point only roughly at them."""
    made = town_to_teach(tmp_path / "town")
    monkeypatch.setattr(items, "text_direction", lambda *_, **__: made.words)
    ss.ask(made.study, "Murals", words="a mural")
    return made
