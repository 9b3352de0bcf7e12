import json
from pathlib import Path


class Store:
    def __init__(self, path):
        self._file = Path(path)

    def _values(self):
        return json.loads(self._file.read_text()) if self._file.exists() else {}

    def get(self, key):
        return self._values().get(key)

    def put(self, key, value):
        self._file.write_text(json.dumps(self._values() | {key: value}))
