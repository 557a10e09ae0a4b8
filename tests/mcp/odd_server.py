"""A stdio server of the older generation that misbehaves in the ways its arguments name."""

import json
import os
import signal
import subprocess
import sys
import time

quirks = sys.argv[1:]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(request):
    name, arguments = request["params"]["name"], request["params"]["arguments"]
    if name == "hang":
        return None
    if name == "result":
        return arguments
    for _ in range(arguments.get("steps", 0)):
        time.sleep(0.1)
        send(method="notifications/progress", params=request["params"]["_meta"] | {"progress": 1})
    answers = []
    for method in arguments.get("asks", []):
        send(id=request["id"], method=method)
        answers.append(json.loads(sys.stdin.readline()))
    facts = {"pids": pids, "env": dict(os.environ), "cwd": os.getcwd(), "answers": answers, "arguments": arguments}
    return {"content": [], "structuredContent": facts}


pids = [os.getpid()]
if "stubborn" in quirks:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen(["sleep", "600"]).pid)
if "noisy" in quirks:
    print("Listening...\n[1, 2]\n" + "[" * 100_000, flush=True)
    print("x" * 1_000_000, file=sys.stderr, flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, result = request["method"], None
    if method == "server/discover" and "fragile" in quirks:
        sys.exit("unknown method")
    elif method == "server/discover" and "silent" not in quirks:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
    elif method == "initialize":
        result = {"protocolVersion": "1999" if "ancient" in quirks else "2025-03-26", "capabilities": {"tools": {}}}
    elif method == "tools/list" and ("cursor" not in request["params"] or "endless" in quirks):
        result = {"tools": [{"name": "facts", "inputSchema": {"properties": {"$top": {}}}}, None], "nextCursor": "2"}
    elif method == "tools/list":
        result = {"tools": [{"name": name} for name in ("hang", "result", "a.b", "a_b", "long" * 30)]}
    elif method == "tools/call":
        result = call(request)
    if result is not None:
        send(id=request["id"], result=result)
if "stubborn" in quirks:
    time.sleep(600)
