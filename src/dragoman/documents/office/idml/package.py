"""An IDML file as a whole: its stories, its pictures' alternative texts and its text variables."""

from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office.archive import Archive
from dragoman.documents.office.idml import language, order, stories
from dragoman.documents.xml import Element

_MAP = "designmap.xml"


def walk(document: Document) -> Walk[None]:
    archive = Archive(document)
    design = archive.parse(_MAP)

    def parts(*kinds: str) -> dict[str, Element]:
        links = (each.get("src", "") for kind in kinds for each in design.iterchildren(f"{{*}}{kind}"))
        return {name: archive.parse(name) for name in dict.fromkeys(archive.find(it) or it for it in links)}

    spreads, texts = parts("Spread", "MasterSpread"), parts("Story")
    settings = {_MAP: design, **parts("Styles", "Preferences")}
    found = [story for part in texts.values() for story in part.iterchildren("Story")]
    holders = [*spreads.values(), *texts.values()]
    # They are listed first, since a translation may change the order of those within text.
    pictures = [each for part in holders for each in part.iterfind(".//ObjectExportOption[@CustomAltText]")]
    for story in order.in_reading_order(found, spreads.values()):
        yield from stories.translate(story)
    for picture in pictures:
        if not (text := picture.get("CustomAltText", "")).startswith("$ID/"):
            picture.set("CustomAltText", (yield from ask_text(text)))
    for variable in design.iterfind("TextVariable/CustomTextVariablePreference/Properties/Contents"):
        if variable.text and not len(variable):
            variable.text = yield from ask_text(variable.text)
    if document.output:
        language.apply(document.language, design, [*settings.values(), *texts.values()])
        for name, part in (settings | spreads | texts).items():
            archive.put(name, part, standalone=True)
    archive.finish()
