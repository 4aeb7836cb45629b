# Lets the workers confine a fleet's Python. See docs/operating.md for what it gives up.
#   docker compose -f compose.yaml -f python.yaml up --detach --build
services:
  worker:
    # Bubblewrap has to make a user namespace, and to mount a /proc of its own.
    security_opt: ["seccomp=unconfined", "systempaths=unconfined"]
