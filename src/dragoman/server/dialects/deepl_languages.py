"""DeepL's lists of languages, in versions 2 and 3."""

from typing import Annotated

from fastapi import APIRouter, Response

from dragoman import languages as names
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json
from dragoman.server.routes import info

router = APIRouter(include_in_schema=False)

_Request = Annotated[Asking, reader("auth_key")]
# The further codes under which DeepL lists a target.
_VARIANTS = {
    "en": {"en-GB": "English (British)", "en-US": "English (American)"},
    "pt": {"pt-PT": "Portuguese (European)"},
    "zh": {"zh-Hans": "Chinese (simplified)"},
}
# Version 2 lists only their variants as targets.
_AMBIGUOUS = ("en", "pt")
# What can be asked for with each resource. One that is None has no languages here.
_FEATURES = {
    "translate_text": ("auto_detection", "glossary", "tag_handling"),
    "translate_document": ("auto_detection", "glossary"),
    "glossary": (),
    **dict.fromkeys(("write", "voice", "style_rules", "translation_memory")),
}


def code_of(language: str) -> str:
    """DeepL's code for a language without its variant, in lower case."""
    return "nb" if language == "no" else names.base(language)


@router.api_route("/v2/languages", methods=["GET", "POST"])
async def of_one_type(asking: _Request) -> Response:
    sources, targets = _offered(asking)
    if asking.choice("type", ("source", "target")) == "source":
        return as_json(
            [{"language": code.upper(), "name": name} for code, name in sources.items() if "-" not in code]
        )
    listed = [
        {"language": code.upper(), "name": name, "supports_formality": False}
        for code, name in targets.items()
        if code not in _AMBIGUOUS
    ]
    return as_json(listed)


@router.get("/v2/glossary-language-pairs")
async def glossary_pairs(asking: _Request) -> Response:
    offered = info.offered_languages(asking.state)
    found = {(code_of(each.code), code_of(target)) for each in offered for target in each.targets}
    listed = [
        {"source_lang": source, "target_lang": target} for source, target in sorted(found) if source != target
    ]
    return as_json({"supported_languages": listed})


@router.get("/v3/languages")
async def of_a_resource(asking: _Request) -> Response:
    resource = asking.choice("resource", _FEATURES)
    if (features := _FEATURES[resource]) is None:
        return as_json([])
    sources, targets = _offered(asking)
    listed = [
        {
            "lang": code,
            "name": name,
            "usable_as_source": code in sources,
            "usable_as_target": code in targets,
            "status": "stable",
            "features": {feature: {"status": "stable"} for feature in features},
        }
        for code, name in sorted((sources | targets).items())
        if resource != "glossary" or "-" not in code
    ]
    return as_json(listed)


def _offered(asking: Asking) -> tuple[dict[str, str], dict[str, str]]:
    """The names of the sources and of the targets, by their codes."""
    offered = info.offered_languages(asking.state)
    sources: dict[str, str] = {}
    targets: dict[str, str] = {}
    for source in (each.code for each in offered if each.targets):
        sources |= _named(names.base(source)) | _named(source)
    for target in sorted({target for each in offered for target in each.targets}):
        targets |= _named(target) | _VARIANTS.get(target, {})
    return sources, targets


def _named(language: str) -> dict[str, str]:
    return {language if "-" in language else code_of(language): names.name(language)}
