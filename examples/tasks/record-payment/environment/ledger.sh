#!/bin/sh
# Usage: ledger.sh add CUSTOMER AMOUNT | ledger.sh list
case "$1" in
add) echo "$2,$3" >> ledger.csv && echo "Recorded $3 from customer $2." ;;
list) cat ledger.csv ;;
*) echo "Usage: ledger.sh add CUSTOMER AMOUNT | ledger.sh list" >&2 && exit 2 ;;
esac
