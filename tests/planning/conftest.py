import pytest

from tests.support.draft_towns import town_with_draft


@pytest.fixture
def draft(home, tmp_path_factory):
    return town_with_draft(home, tmp_path_factory.getbasetemp())


@pytest.fixture
def town(draft):
    return draft.study
