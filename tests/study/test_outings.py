import numpy as np
import pandas as pd
import pytest

from streetsense.study.outings import UNKNOWN, outings_of
from tests.support.street_cities import site_table


def along_a_street(count, **columns):
    return site_table([(20 * step, 0) for step in range(count)], **columns)


def dated(times, **columns):
    return along_a_street(len(times), date=pd.to_datetime(times), **columns)


def test_one_camera_on_one_day_is_one_outing_however_many_clips():
    times = ["2025-06-01 09:00", "2025-06-01 09:03", "2025-06-01 17:00", "2025-06-02 09:00"]
    assert outings_of(dated(times, sequence=[*"abcd"])).tolist() == [0, 0, 0, 1]


def test_two_cameras_on_one_day_are_two_outings():
    assert outings_of(dated(["2025-06-01"] * 4, camera=[*"xyxy"])).tolist() == [0, 1, 0, 1]


def test_midnight_on_a_clock_set_to_utc_does_not_part_an_outing():
    times = ["2025-06-01 23:50", "2025-06-02 00:10", "2025-06-03 00:00"]
    assert outings_of(dated(times)).tolist() == [0, 0, 1]


def test_a_frame_without_a_date_stays_with_its_sequence():
    table = dated(["2025-06-01", "2025-06-02", None, None], sequence=["a", "b", "b", ""])
    assert outings_of(table).tolist() == [0, 1, 1, UNKNOWN]


def test_undated_clips_that_follow_on_are_one_outing():
    table = along_a_street(40, sequence=np.repeat([*"abcd"], 10)).drop(index=range(24, 30))
    assert outings_of(table).tolist() == [0] * 24 + [1] * 10


def test_a_second_visit_is_a_second_outing_wherever_it_starts():
    table = along_a_street(4, sequence=[*"aabb"], visit=[*"1122"])
    assert outings_of(table).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("columns", [{}, {"sequence": ""}, {"sequence": [*"abc"]}])
def test_a_sequence_for_each_photo_says_no_more_than_none(columns):
    assert outings_of(along_a_street(3, **columns)).tolist() == [UNKNOWN] * 3
