import json

from websockets.asyncio.server import serve

from dragoman import Client


async def test_a_listener_hears_that_a_segments_speech_starts_over():
    async def tell(socket):
        await socket.send('{"type": "ready"}')
        await socket.recv()
        await socket.send(json.dumps({"type": "restart", "segment": 0, "target": "de"}))
        await socket.send('{"type": "done"}')

    async with serve(tell, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with Client(url, "a key") as client:
            said = [(each.type, each.segment, each.target) async for each in client.live([], "de")]
    assert said == [("ready", None, None), ("restart", 0, "de"), ("done", None, None)]
