#!/bin/sh
# A shop moves from a CSV file to a store. This plays the admin and the agents, in a new folder: run.sh [FOLDER]
set -eu
example=$(cd "$(dirname "$0")" && pwd)
folder=${1:-$(mktemp -d)}
mkdir -p "$folder" && cd "$folder"
[ -z "$(ls -A)" ] || { echo "$folder is not empty." >&2 && exit 2; }
unset LEMMATA_URL LEMMATA_DATABASE

say() { printf '\n== %s\n' "$*"; }
task() { printf '$ lemmata task %s\n' "$*" && lemmata task "$@"; }
fails() { "$@" && exit 1 || [ $? = 1 ]; }
commit() { git add --all && git -c user.name=Example -c user.email=example@example.org commit --quiet -m "$1"; }
write() { cp -R "$example/code/$1" . && commit "Write $1"; }
change() { sed -i "$2" "$1" && commit "Change $1"; }
sign_off() {
  waiting=$(lemmata show migration --json | python3 -c "import json, sys; print(json.load(sys.stdin)['submission_id'])")
  task sign-off "$waiting" "Read, and rehearsed."
}

say "The admin writes the contracts."
git init --quiet
lemmata init > /dev/null
cp -R "$example/Tasks" .
commit "Write the contracts"
task add Tasks

say "There is no client yet, so the services start on its mock. They are conditional."
write orders
task submit orders
write billing
task submit billing

say "The client lands. The services become ready for verification, and no more than that."
write client
task submit client
task list

say "Orders passes on the real client. Billing does not: the mock took a Decimal, and JSON does not."
task verify orders
fails task verify billing

say "Billing is mended. The root passes its integration, rollout and rollback checks, and a person signs it off."
change billing/billing.py 's/Decimal(cents).scaleb(-2)/str(&)/'
task submit billing
write deploy
task submit migration
sign_off

say "Version 3 of the client's contract renames put to set. All that was built on version 2 is stale."
cp -R "$example/v3/client" Tasks
commit "Rename put to set"
task add Tasks
change client/store.py 's/def put/def set/'
task submit client
change orders/orders.py 's/store.put/store.set/'
task submit orders

say "Billing stays with version 2 for now. Pinned, it cannot verify a root that needs version 3."
task submit billing --pin client@2
fails task verify migration
task list

say "Billing moves on. The root's own checks decide, and the new evidence needs a new sign-off."
change billing/billing.py 's/store.put/store.set/'
task submit billing
task verify migration
sign_off
task list

say "For the pages, run lemmata serve in $folder"
