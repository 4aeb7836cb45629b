#!/bin/sh
test "$(cat answer.txt)" = "/orders 6"
