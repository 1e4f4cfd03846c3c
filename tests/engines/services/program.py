"""A program that answers in capitals, unless its input tells it to misbehave."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def obey(text):
    order, _, rest = text.partition(" ")
    if order == "crash":
        sys.exit("out of cheese")
    if order == "hang":
        child = subprocess.Popen(["sleep", "600"], start_new_session=rest.endswith("apart"))
        Path(rest + "~").write_text(f"{os.getpid()} {child.pid}")
        Path(rest + "~").rename(rest)
        time.sleep(600)
    if order == "sleep":
        time.sleep(float(rest))
    if order == "grumble":
        print(rest * 100_000, file=sys.stderr, flush=True)
    if order in ("who", "sleep"):
        return f"{os.getpid()} {os.nice(0)}"
    return {"twice": "one\ntwo"}.get(order, text.upper())


def answer(request):
    text = request["text"]
    if text == "refuse":
        yield {"error": "not today"}
    elif text == "stranger":
        yield {"id": -1, "text": "?"}
    elif text == "meddle":
        yield {"text": "x", "meta": {"urgency": 0, "tenant": "boss", "warnings": 3, "language": "Spanish"}}
    elif text.startswith("words"):
        yield {"text": "draft", "final": False, "more": True}
        for place, word in enumerate(text.split()[1:]):
            yield {"id": request["id"], "text": word, "meta": {"confidence": place / 10}, "more": True}
        yield {}
    else:
        yield {"text": obey(text), "meta": {"saw": request["meta"].get("target")}}


if sys.argv[1] == "once":
    print(obey(sys.stdin.read().removesuffix("\n")))
elif sys.argv[1] == "lines":
    for line in sys.stdin:
        sys.stdout.write(obey(line.removesuffix("\n")) + "\n")
        sys.stdout.flush()
else:
    for line in sys.stdin:
        for each in answer(json.loads(line)):
            print(json.dumps(each), flush=True)
