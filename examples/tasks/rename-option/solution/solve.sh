#!/bin/sh
sed -i.bak 's/wait\([^T]\)/delayMs\1/g' options.mjs backoff.mjs patient.mjs
