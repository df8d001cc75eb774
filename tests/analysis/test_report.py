import pytest

from popout_analysis.report import format_cell


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.7264, "0.726"), (0.0113, "0.011"), (-0.00243, "-0.0024"), (0.00024, "2.4e-04"), (0.0, "0")],
)
def test_a_small_number_keeps_two_digits(value, shown):
    assert format_cell(value) == shown
