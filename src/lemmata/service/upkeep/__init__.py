"""Work on a database as a whole. It is done by a process of its own, since no server may be able to start."""
