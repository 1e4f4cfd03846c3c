"""Small Word documents, and what is in them."""

from docx.oxml.ns import nsmap
from lxml import etree

from tests.documents.office.libreoffice import members, zipped

SPACES = {name: nsmap[name] for name in ("w", "r", "m")}
DECLARED = " ".join(f'xmlns:{name}="{space}"' for name, space in SPACES.items())
LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def word(*paragraphs, **parts):
    """Its main part has an unusual name. The other `parts` are named by their kinds."""
    body = "".join(f"<w:p>{each}</w:p>" for each in paragraphs)
    link = f'<Relationship Id="a" Type="{LINK}/officeDocument" Target="/Text/Main.xml"/>'
    main = f"<w:document {DECLARED}><w:body>{body}</w:body></w:document>"
    links = "".join(f'<Relationship Id="{kind}" Type="{LINK}/{kind}" Target="/{kind}"/>' for kind in parts)
    lists = {"_rels/.rels": link + links, "text/_rels/main.xml.rels": links}
    lists = {name: f"<Relationships>{each}</Relationships>" for name, each in lists.items()}
    return zipped({**lists, "text/main.xml": main, **parts})


def run(text, look=""):
    return f'<w:r w:rsidR="{len(text)}"><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def sign(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def begun(instruction):
    return f"{sign('begin')}<w:r><w:instrText>{instruction}</w:instrText></w:r>{sign('separate')}"


def field(instruction, result):
    return begun(instruction) + run(result) + sign("end")


def found(data, path):
    return etree.fromstring(members(data)["text/main.xml"]).xpath(path, namespaces=SPACES)


def said(data, within="//w:p"):
    return ["".join(each.xpath(".//w:t/text()", namespaces=SPACES)) for each in found(data, within)]
