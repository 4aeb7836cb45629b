"""Keeps generated requests harmless, and points most of them at things that exist.

A field goes as generated only if it is named in FREE. So no command, address, search, model or remote is ever random,
and an option that is added later is left out until it is named here.
"""

import json
import os
import zlib

import schemathesis

FREE = set(
    """after approve base beats branch call catchup compaction condition conversation cron digest drop drops
    dry_run effort every from goal id idempotency_key keys kind max_cost max_cost_usd max_daily_cost max_wall name new_id
    news notify_format partial pattern preset prompt protect question reason remind resume root schedule show since stat
    status subject task tasks text timezone verify worktree""".split()
)
MODEL, MEMBERS = "local/m", "mock@local:1*2"
FIXED = {
    **dict.fromkeys(["gate", "setup", "notify"], "true"),
    **dict.fromkeys(["model", "fallback_model", "verify_model"], MODEL),
    **dict.fromkeys(["fleet", "fleets"], MEMBERS),
    "questions_file": "questions.csv",
}
# These multiply the work that a request starts, or hold the response back.
AT_MOST = {"repeats": 2, "rounds": 2, "max_iter": 2, "wait_seconds": 0}
# What a schema leaves optional, though little happens without it.
NEEDED = {
    "/api/work": {"tasks": ["Do it."], "gate": "true"},
    "/api/sweeps": {"questions_file": "questions.csv", "fleets": MEMBERS},
    "/api/schedules": {"name": "added", "every": "1d"},
    "/api/findings/{id}/fix": {"gate": "true"},
}
EXISTING = json.loads(os.environ["EXISTING"])


def harmless(value):
    if isinstance(value, list):
        return [harmless(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if name in FREE:
            kept[name] = harmless(item)
        elif name in FIXED and isinstance(item, (str, list)):
            kept[name] = FIXED[name]
        elif type(item) in (int, float):
            kept[name] = min(item, AT_MOST.get(name, item))
        elif item is None or item is False:
            kept[name] = item
    return kept


@schemathesis.hook
def before_call(context, case, kwargs):
    path = case.operation.path
    case.body = harmless(case.body)
    case.query = harmless(case.query)
    if path == "/api/work" and isinstance(case.body, dict):
        # There it is a list of tasks, which can name commands.
        case.body.pop("text", None)

    turn = zlib.crc32(repr([case.path_parameters, case.query, case.body if isinstance(case.body, dict) else 0]).encode())
    if turn % 4 == 0 or path.endswith("/remove"):
        return
    # These start a lot of work, so only some get what they need.
    if isinstance(case.body, dict) and turn % 4 == 1:
        case.body = {**case.body, **NEEDED.get(path, {})}
    for kind, names in EXISTING.items():
        if f"/{kind}/{{" in path:
            case.path_parameters = dict.fromkeys(case.path_parameters, names[turn // 4 % len(names)])
