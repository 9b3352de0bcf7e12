from decimal import Decimal


def charge(store, id, cents):
    store.put(f"invoice/{id}", Decimal(cents).scaleb(-2))


def invoice(store, id):
    return str(store.get(f"invoice/{id}"))
