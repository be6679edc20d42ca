"""A CSV file that a spreadsheet has saved again gives the same numbers, or names the cell that is unclear."""

import pytest

from tsap_agents._support.csv import read_csv


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "steps,seconds,loss\n13024,1.125,0.5\n",
        "steps;seconds;loss\r\n13024;1,125;0,5\r\n;;\r\n",
        '\n"steps";"seconds";"loss"\n13024;1.125;0.5',
        "steps\tseconds\tloss\n13024\t1,125\t0,5\n",
    ],
)
def test_separators_and_decimal_marks(text, encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_csv(tmp_path / "a.csv") == [{"steps": "13024", "seconds": "1.125", "loss": "0.5"}]


@pytest.mark.parametrize(("cell", "beside"), [("13.024", "0,5"), ("13,024", "0.5"), ("13.024", "1")])
def test_a_number_that_may_have_a_thousands_separator_is_refused_by_name(cell, beside, tmp_path):
    (tmp_path / "a.csv").write_text(f"steps;loss\n{cell};{beside}\n")
    with pytest.raises(ValueError, match=f"the cell {cell} of the column steps"):
        read_csv(tmp_path / "a.csv")
