#!/bin/sh
awk '$3 >= 500 { print $2 }' requests.txt | sort | uniq -c | sort -rn | awk 'NR == 1 { print $2, $1 }' > answer.txt
