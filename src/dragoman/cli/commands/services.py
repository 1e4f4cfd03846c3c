"""`services`: the workers that a server has, or that can be found from here."""

from typing import TYPE_CHECKING, Any

from dragoman.cli.options import Config, CredentialsOption, Json, Server, given
from dragoman.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.cli.display.terminal import Terminal
    from dragoman.settings import Settings

_SEARCH_SECONDS = 2.0
_NONE_FOUND = "No worker was found. On another machine, one needs --host 0.0.0.0 or --join"


def services(
    server: Server = None, credentials: CredentialsOption = None, as_json: Json = False, config: Config = None
) -> None:
    """Show the workers that the server has, or, with none running, those that can be found from here."""
    import asyncio

    from dragoman import settings
    from dragoman.cli.display.terminal import Terminal

    chosen = settings.load(config, given(cluster={"credentials": credentials}))
    with Terminal() as terminal:
        workers = asyncio.run(_workers(chosen, server, terminal, ask_server=bool(server or not credentials)))
        offers = [(worker, offer) for worker in workers for offer in worker["services"]]
        if as_json:
            names = dict.fromkeys(offer["name"] for _, offer in offers)
            terminal.json({"services": [{"name": name} for name in names], "workers": workers})
        else:
            offers.sort(key=lambda each: (each[1]["name"], each[0]["name"], each[0]["address"] or ""))
            terminal.records((_row(*each) for each in offers), if_empty=_NONE_FOUND)


async def _workers(
    settings: "Settings", server: str | None, terminal: "Terminal", *, ask_server: bool
) -> list[dict[str, Any]]:
    import asyncio

    from dragoman.client import Client
    from dragoman.client.connection import key_for
    from dragoman.pipelines.runtime import Runtime

    if ask_server:
        url = server or settings.client.url
        try:
            async with Client(url, key_for(url, settings.client), timeout=10) as client:
                return await client.workers()
        except DragomanError as error:
            if server:
                raise
            terminal.notice(f"Looking from here, since the server could not be asked: {error}")
    async with Runtime(settings) as runtime:
        runtime.cluster.start()
        await asyncio.sleep(_SEARCH_SECONDS)
        return runtime.cluster.report()


def _row(worker: dict[str, Any], offer: dict[str, Any]) -> dict[str, object]:
    state = "draining" if worker["draining"] else "ready"
    return {
        "service": offer["name"],
        "worker": worker["name"],
        "address": worker["address"] or None,
        "found": worker["found"],
        "state": "standby" if offer["standby"] else state,
        "languages": ",".join(offer["languages"]) or "all",
        "live": offer["live"],
        "bulk": offer["bulk"],
        "seconds": f"{offer['seconds']:.3f}" if offer["seconds"] else None,
    }
