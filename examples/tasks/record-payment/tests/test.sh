#!/bin/sh
printf 'customer,amount\n1007,90\n1013,415\n1042,250\n' | diff - ledger.csv
