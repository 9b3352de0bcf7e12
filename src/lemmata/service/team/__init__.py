"""People and agents: accounts, rights, claims, discussion and missions."""
