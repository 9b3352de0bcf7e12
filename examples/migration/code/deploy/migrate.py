import csv
import sys
from pathlib import Path

import billing
import orders
from store import Store

OLD, KEPT, NEW = map(Path, ["shop.csv", "shop.csv.kept", "shop.db"])

if sys.argv[1] == "out":
    for id, cents in csv.reader(OLD.read_text().splitlines()):
        orders.place(Store(NEW), id, int(cents))
        billing.charge(Store(NEW), id, int(cents))
    OLD.rename(KEPT)
else:
    KEPT.rename(OLD)
    NEW.unlink()
