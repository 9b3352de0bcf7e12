def place(store, id, cents):
    store.put(f"order/{id}", cents)


def price(store, id):
    return store.get(f"order/{id}")
