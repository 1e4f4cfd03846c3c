"""`models`: seeing, fetching, removing and carrying the models."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman import settings
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.options import Config, Json, QualityOption, given
from dragoman.engines.engines import Engines
from dragoman.errors import InputError
from dragoman.languages import normalize_all
from dragoman.models import Need, catalogue, scores

app = typer.Typer()


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help="Add the catalogue's other models.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Show the installed models, with their published scores."""
    with _opened(config) as (engines, terminal):
        models = {model.name: _json(model, installed=True) for model in engines.library.installed()}
        if everything:
            for name, entry in catalogue.entries().items():
                if entry.host == "hub" or engines.library.preference.mirror:
                    models.setdefault(name, _json(entry, installed=catalogue.needs_no_download(name)))
        found = list(models.values())
        hint = "No model is installed yet. They download on first use, or with `dragoman models pull`"
        terminal.listing("models", found, map(_row, found), as_json=as_json, if_empty=hint)


@app.command()
def pull(
    source: Annotated[
        str, typer.Option("--from", metavar="LANGUAGES", help="The languages to translate from.")
    ] = "en",
    to: Annotated[
        str | None, typer.Option(metavar="LANGUAGES", help="The languages to translate into.")
    ] = None,
    speech: Annotated[
        bool, typer.Option("--speech", help="Also the sources' recognisers, and the targets' voices.")
    ] = False,
    speakers: Annotated[
        bool, typer.Option("--speakers", help="Also those that tell speakers apart.")
    ] = False,
    quality: QualityOption = None,
    config: Config = None,
) -> None:
    """Download the best models that can be had. With no options, choose again for all that is in use."""
    if source != "en" and to is None:
        raise InputError("say what to translate into, with --to")
    with _opened(config, quality) as (engines, terminal):
        library = engines.library
        sources, targets = normalize_all(source), normalize_all(to) if to is not None else []
        pulled = [leg for pair in product(sources, targets) for leg in library.route(*pair, afresh=True)]
        if speech:
            voices = (library.speech(each, recorded=use) for each in targets for use in (False, True))
            pulled += map(library.pull, dict.fromkeys((*library.recognitions(sources), *voices)))
        if speakers:
            pulled += map(library.pull, (Need.segmentation(), Need.voiceprints()))
        if not (targets or speech or speakers):
            pulled = library.pull_all()
        for need, name in {model.need: model.name for model in pulled}.items():
            terminal.result(f"{need}: {name}")
        if not pulled:
            terminal.notice("There was nothing to pull. Name languages, as in --from en --to de,fr")


@app.command()
def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="As `models list` shows them.")],
    config: Config = None,
) -> None:
    """Delete models."""
    with _opened(config) as (engines, terminal):
        for name in names:
            engines.library.remove(name)
            terminal.notice(f"Removed {name}")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The archive to write.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="All by default.")] = None,
    config: Config = None,
) -> None:
    """Pack models into one file, for a machine with no network."""
    with _opened(config) as (engines, terminal):
        terminal.result("\n".join(engines.library.export(file, names or ())))


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An exported archive, or an .argosmodel.")],
    config: Config = None,
) -> None:
    """Install the models in a file."""
    with _opened(config) as (engines, terminal):
        terminal.result("\n".join(engines.library.import_(file)))


@contextmanager
def _opened(config: Path | None, quality: str | None = None) -> Iterator[tuple[Engines, Terminal]]:
    chosen = settings.load(config, given(models={"quality": quality}))
    with Terminal() as terminal, closing(Engines(chosen.models, terminal)) as engines:
        yield engines, terminal


def _json(model: catalogue.ModelListing, *, installed: bool) -> dict[str, Any]:
    labels = {"recognize": "recognition", "translate": "{source}>{target}", "speak": "voice:{target}"}
    labels |= {"segment": "segmentation", "identify": "voiceprints"}
    return {
        "name": model.name,
        "installed": installed,
        "megabytes": round(model.megabytes),
        "serves": [labels[need.task].format(source=need.source, target=need.target) for need in model.needs],
        "scores": {pair: asdict(score) for pair, score in scores.of_model(model.name).items()},
        "licence": model.licence,
    }


def _row(model: dict[str, Any]) -> dict[str, object]:
    serves = " ".join(model["serves"][:3])
    if (more := len(model["serves"]) - 3) > 0:
        serves += f" +{more}"
    score: dict[str, float | None] = next(iter(model["scores"].values()), {})
    return {
        "name": model["name"],
        "size": f"{model['megabytes']} MB",
        "installed": "yes" if model["installed"] else "no",
        "serves": serves,
        "bleu": score.get("bleu"),
        "comet": score.get("comet"),
        "licence": model["licence"],
    }
