"""What a scheme's page, the second survey and the method say of a study of lone sites."""

from dataclasses import replace

import pytest

import streetsense as ss
from streetsense.planning.stored import with_draft_columns
from streetsense.report.document import Bullets, Paragraph, Picture, Pictures, Table
from streetsense.report.fitting import map_and_photos
from streetsense.report.follow_up import how_we_will_know
from streetsense.report.method import method_and_limits
from streetsense.report.scheme_pages import SchemePage, scheme_page, with_charts
from streetsense.report.subject import Subject
from tests.support.planted import sites_study


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    degrees = [(-43.414, -22.835 - 0.003 * n) for n in range(40)]
    study = sites_study(tmp_path_factory.mktemp("pages") / "rio", degrees)
    plan = with_draft_columns(ss.plan(study, length=100).details)
    assert len(plan.schemes) == 1
    return Subject(study, plan.goal), plan


def first_blocks(subject, plan):
    page = scheme_page(subject, plan, next(plan.schemes.itertuples()))
    return [*page.above, *page.below]


def words_of(blocks):
    texts = [block.text for block in blocks if isinstance(block, Paragraph)]
    return " ".join(
        [*texts, *(item for block in blocks if isinstance(block, Bullets) for item in block.items)]
    )


def test_a_scheme_that_the_planner_named_says_where_it_lies_and_the_paper_credits_that(paper):
    subject, plan = paper
    plan = replace(plan, schemes=plan.schemes.assign(name="Railway wall"))
    assert "About 3 km south of the centre of Nilópolis" in words_of(first_blocks(subject, plan))
    method = words_of(method_and_limits(subject, plan, 40))
    assert "GeoNames" in method
    assert not any(words in method for words in ("outing", "long streets", "caption"))


def test_a_measured_length_says_so_and_each_work_has_a_line_without_the_notes_for_officers(paper):
    subject, plan = paper
    works = plan.works.iloc[[0, 0]].assign(
        work=["Fit grilles", "Clear it"],
        finding=["shutters", "dumping"],
        description=["Check that they are down. Behind the glass.", "With a store for bins."],
        unit=["metre", "each"],
        quantity=[25.0, 2.0],
        own_quantity=True,
        provisional=False,
    )
    blocks = first_blocks(subject, replace(plan, works=works))
    table = [block for block in blocks if isinstance(block, Table)][-1]
    assert [row[1] for row in table.rows] == ["25 m*", "2 places†"]
    said = words_of(blocks)
    assert "* Measured on site by the planner. † The planner's figure." in said
    assert "Fit grilles: Behind the glass.\nClear it: With a store for bins." in said


def test_every_page_has_a_chart_or_none_has(paper):
    subject, plan = paper
    scheme = next(plan.schemes.itertuples())
    empty, full = SchemePage(scheme, [], []), SchemePage(scheme, [Paragraph("word " * 1200)], [])

    def charts(pages):
        return sum(isinstance(block, Pictures) for block in with_charts(subject, plan, pages))

    assert (charts([empty, empty]), charts([empty, full])) == (2, 0)


def test_a_single_scheme_is_not_spoken_of_as_several(paper):
    said = words_of(how_we_will_know(*paper, above=[]))
    assert "What: the scheme and 12 comparison streets." in said
    assert "schemes" not in said


@pytest.mark.parametrize("aspect", [0.75, 1, 4 / 3, 16 / 9])
@pytest.mark.parametrize("room_mm", [100, 140, 180])
def test_no_photo_is_printed_larger_than_the_first(aspect, room_mm):
    photos = [Picture(b"", "jpeg", aspect, letter) for letter in "ABC"]
    rows = map_and_photos(lambda width, height: Picture(b"", "svg", width / height, ""), photos, room_mm)
    heights = {photo.caption: row.height_mm for row in rows for photo in row.items}
    assert heights["B"] <= heights["A"] * 1.1
