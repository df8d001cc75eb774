import pytest

from popout.web.downloads import attachment


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ('../a "b"\r\n.csv', 'filename="a-b-.csv"'),
        ("猫 2.csv", "filename=\"2.csv\"; filename*=UTF-8''%E7%8C%AB-2.csv"),
        ("कि-a.csv", "filename=\"a.csv\"; filename*=UTF-8''%E0%A4%95%E0%A4%BF-a.csv"),
    ],
)
def test_a_file_keeps_its_letters_in_any_script_and_nothing_else(name, header):
    assert attachment(name) == {"Content-Disposition": f"attachment; {header}"}
