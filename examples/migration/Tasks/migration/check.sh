# The checks share one checkout, so `rollback` starts from what `rollout` has left.
# With -P, no file of the revision can stand in for a dependency.
set -e
export PYTHONPATH="$DEPS/client:$DEPS/orders:$DEPS/billing"
shop() { python3 -P -c "import billing, orders, store; db = store.Store('$1'); $2"; }

case $1 in
integration)
  shop both.db "orders.place(db, 'a1', 1999); billing.charge(db, 'a1', orders.price(db, 'a1'))"
  shop both.db "assert billing.invoice(db, 'a1') == '19.99'"
  ;;
rollout)
  cp "$CONTRACT/shop.csv" .
  python3 -P deploy/migrate.py out
  shop shop.db "assert (orders.price(db, 'b2'), billing.invoice(db, 'b2')) == (500, '5.00')"
  test ! -e shop.csv
  ;;
rollback)
  python3 -P deploy/migrate.py back
  cmp shop.csv "$CONTRACT/shop.csv"
  test ! -e shop.db
  ;;
esac
