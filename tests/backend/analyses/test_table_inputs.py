from tests.backend.fixtures import on_sqlite


@on_sqlite
def test_the_form_takes_a_table_as_a_file(client, study):
    form = f"{study.removeprefix('/api/v1')}/analyses/new/estimate"
    refused = client.post(form, files={"options.pairs": ("p.csv", "item_a,item_b\na,\n")})
    assert "p.csv, row 2: item_b is empty" in refused.text
    client.post(form, files={"options.pairs": ("p.csv", "item_a;item_b\n007;b\n")})
    (analysis,) = client.get(f"{study}/analyses").json()["items"]
    assert analysis["options"]["pairs"] == [["007", "b"]]
