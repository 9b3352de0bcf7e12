"""Which database is given a password from the environment. Nothing here connects."""

import pytest

from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.settings import Settings
from lemmata.store.location import locate


@pytest.mark.parametrize(
    "place", ["db.example.org/flt", "localhost/flt?host=db.example.org", "/flt?host=/tmp,db.example.org"]
)
def test_a_committed_address_gets_pgpassword_only_if_the_user_names_it_too(tmp_path, monkeypatch, place):
    workspace, settings = Workspace(tmp_path), Settings(database=f"postgresql://ada@{place}")
    monkeypatch.setenv("PGPASSWORD", "secret")
    monkeypatch.delenv("PGHOST", raising=False)
    with pytest.raises(BadInput, match=r"db\.example\.org, which would be sent your PGPASSWORD"):
        locate(workspace, settings)
    monkeypatch.setenv("PGHOST", "db.example.org")
    assert locate(workspace, settings).database == "flt"
