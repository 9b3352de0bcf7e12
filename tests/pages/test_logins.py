from contextlib import closing

import pytest

from lemmata.errors import Refused, Unauthorized
from lemmata.layout import Workspace
from lemmata.service.core.project import Project
from lemmata.service.team.accounts import Accounts
from lemmata.service.team.logins import Logins
from lemmata.settings import Settings


def test_a_link_ends_with_its_time_or_with_the_secret(tmp_path):
    with closing(Project(Workspace(tmp_path), Settings())) as project:
        logins = Logins(project, Accounts(project))
        with pytest.raises(Refused, match="lemmata serve"):
            logins.link()
        logins.address = "http://127.0.0.1:8642"
        good, expired = (logins.link(seconds=seconds).url.partition("token=")[2] for seconds in (600, -1))
        assert logins.visitor(cookie := logins.cookie_for(good)) is project.owner
        with pytest.raises(Unauthorized):
            logins.cookie_for(expired)
        project.workspace.token_secret.unlink()
        assert Logins(project, Accounts(project)).visitor(cookie) is None
