from store import Store

Store("test.db").put("answer", [42])
assert Store("test.db").get("answer") == [42]
assert Store("test.db").get("question") is None
