"""HTTP to a server: the workspace's own, on its socket, or one at a URL."""
