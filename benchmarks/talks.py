"""How long a talk's captions take to reach one listener, and a crowd.

The same clips are spoken in real time for each audience, in turns whose order rotates. A delay runs from
a clip's last sound to the arrival of its last translation. The listeners are in this process, on the
server's cores.
"""

import asyncio
import json
import socket
import statistics
import time
from bisect import bisect_right
from contextlib import AsyncExitStack
from itertools import accumulate
from urllib.parse import urlsplit

import corpus
import httpx2
from report import table, verdicts
from serving import percentile, server, true_end
from websockets.asyncio.client import connect

from dragoman import Audio
from dragoman.audio.decoding.recording import RATE

CLIPS, ROUNDS, GAP = 8, 4, 1.5
AUDIENCES = {
    "One listener": ["de"],
    "One in each of two languages": ["de", "fr"],
    "200 in two languages": ["de", "fr"] * 100,
    "200, and one who has stalled": ["de", "fr"] * 100 + ["stalled"],
}


async def stall(url, path, stack):
    """It asks for speech too, and never reads. Its buffer is as small as the system allows."""
    stack.callback((peer := socket.socket()).close)
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    peer.connect(("127.0.0.1", urlsplit(url).port))
    upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
    peer.sendall(f"GET {path}?target=de&speak=de HTTP/1.1\r\nHost: 127.0.0.1\r\n{upgrade}{key}\r\n".encode())


async def delays(url, audience, clips):
    sounds = [Audio(clip.pcm() + bytes(2 * int(GAP * RATE)), RATE) for clip in clips]
    starts = [0, *accumulate(each.seconds for each in sounds)]
    ends = [start + true_end(each) for start, each in zip(starts, sounds, strict=False)]
    talk = httpx2.post(f"{url}/v1/talks", json={"source": "en"}, trust_env=False).json()["id"]
    base, path = f"ws{url.removeprefix('http')}", f"/v1/talks/{talk}/listen"

    async def listen(stream):
        arrivals = {}
        async for frame in stream:
            if (event := json.loads(frame))["type"] == "translation" and event["final"] and event["text"]:
                arrivals[bisect_right(starts, (event["start"] + event["end"]) / 2) - 1] = time.perf_counter()
        return [arrivals.get(index, float("inf")) - began - end for index, end in enumerate(ends)]

    async def drain(stream):
        async for _ in stream:
            pass

    async with AsyncExitStack() as stack:
        streams = []
        for target in audience:
            if target == "stalled":
                await stall(url, path, stack)
            else:
                streams.append(
                    await stack.enter_async_context(connect(f"{base}{path}?target={target}", proxy=None))
                )
                await streams[-1].recv()
        speaker = await stack.enter_async_context(connect(f"{base}/v1/live?talk={talk}", proxy=None))
        await speaker.recv()
        began, sound = time.perf_counter(), b"".join(each.pcm for each in sounds)
        listening = asyncio.gather(drain(speaker), *map(listen, streams))
        for start in range(0, len(sound), 1600):
            await asyncio.sleep(began + (start + 1600) / 2 / RATE - time.perf_counter())
            await speaker.send(sound[start : start + 1600])
        await speaker.send('{"type": "end"}')
        return [delay for own in (await listening)[1:] for delay in own]


async def main(data):
    clips = corpus.clips(data, "en")
    found = {name: [] for name in AUDIENCES}
    with server() as running:
        await delays(running.url, ["de", "fr", "stalled"], clips[:1])
        for turn in range(ROUNDS):
            for name in [*AUDIENCES][turn:] + [*AUDIENCES][:turn]:
                found[name] += await delays(running.url, AUDIENCES[name], clips[turn * CLIPS :][:CLIPS])
    one, _, crowd, hindered = medians = [statistics.median(each) for each in found.values()]
    table(
        ["Audience", "Median, s", "Against one", "p95, s"],
        [
            [name, f"{median:.3f}", f"{median / one:.2f}×", f"{percentile(each, 95):.3f}"]
            for (name, each), median in zip(found.items(), medians, strict=True)
        ],
    )
    verdicts(
        {
            "200 listeners within 1.2 times one's delay": crowd <= 1.2 * one,
            "a stalled listener delays nobody, within 5%": hindered <= 1.05 * crowd,
        }
    )


if __name__ == "__main__":
    asyncio.run(main(corpus.parser(__doc__).parse_args().data))
