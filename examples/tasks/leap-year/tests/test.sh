#!/bin/sh
node "$(dirname "$0")/check.mjs"
