#!/bin/sh
sh ledger.sh add 1042 250
