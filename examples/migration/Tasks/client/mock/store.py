"""Keeps values in memory. So it takes any object, and the real client does not."""

VALUES = {}


class Store:
    def __init__(self, path):
        self.get, self.put = VALUES.get, VALUES.__setitem__
