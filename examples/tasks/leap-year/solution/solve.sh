#!/bin/sh
sed -i.bak 's/year % 4 === 0/year % 400 === 0 || (year % 4 === 0 \&\& year % 100 !== 0)/' calendar.mjs
