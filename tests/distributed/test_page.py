"""The code in docs/clusters.md runs, on a local cluster and small tables."""

import dask.dataframe as dd

import yanagi as yg
from tests.docs.test_manual import CODE, ROOT


def test_the_code_of_the_page_runs(client, table, monkeypatch, tmp_path):
    few = yg.datasets.diamonds().sample(100, seed=0)
    monkeypatch.setattr(yg.datasets, "diamonds", lambda: few)
    monkeypatch.chdir(tmp_path)
    sales = table[["a", "size", "y"]][:200].rename(columns={"y": "revenue"}).assign(id=range(200), weight=2.0)
    dd.from_pandas(sales, npartitions=2).to_parquet(tmp_path / "sales")
    code = "\n".join(CODE.findall((ROOT / "docs" / "clusters.md").read_text("utf-8")))
    names = {}
    try:
        exec(code.replace("tcp://HOST:8786", client.scheduler.address).replace("n_trials=200", "n_trials=2"), names)
    finally:
        names["client"].close()
    assert len(names["search"].summary()) >= 2
    assert len(dd.read_parquet(tmp_path / "predictions")) == len(sales)
