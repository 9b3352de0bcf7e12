"""The processes that the CLI starts: the server, a worker, an audit and upkeep."""
