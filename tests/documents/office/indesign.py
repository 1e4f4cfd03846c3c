"""IDML files with only the parts that hold text."""

from tests.documents.office.libreoffice import zipped

_PACKAGE = 'xmlns:idPkg="http://ns.adobe.com/AdobeInDesign/idml/1.0/packaging"'


def run(content, attributes=""):
    content = content if content.startswith("<") else f"<Content>{content}</Content>"
    return f"<CharacterStyleRange{attributes}>{content}</CharacterStyleRange>"


def paragraph(*runs):
    return f'<ParagraphStyleRange Justification="LeftAlign">{"".join(runs)}</ParagraphStyleRange>'


def package(*stories, spread=""):
    """Each story is named by its number."""
    parts = {
        f"Stories/Story_{number}.xml": f'<idPkg:Story {_PACKAGE}><Story Self="{number}"><StoryPreference '
        f'StoryDirection="LeftToRightDirection"/>{story}</Story></idPkg:Story>'
        for number, story in enumerate(stories)
    }
    links = "".join(f'<idPkg:Story src="{name}"/>' for name in parts)
    return zipped(
        {
            "mimetype": "application/vnd.adobe.indesign-idml-package",
            "designmap.xml": f'<?aid style="50" type="document"?><Document {_PACKAGE}>'
            '<Language Self="Language/$ID/English%3a UK" Name="$ID/English: UK"/>'
            f'<idPkg:Styles src="Resources/Styles.xml"/><idPkg:Spread src="Spreads/Spread.xml"/>'
            f"{links}</Document>",
            "Resources/Styles.xml": f"<idPkg:Styles {_PACKAGE}>"
            '<ParagraphStyle AppliedLanguage="$ID/English: UK"/>'
            '<CharacterStyle AppliedLanguage="$ID/[No Language]"/></idPkg:Styles>',
            "Spreads/Spread.xml": f"<idPkg:Spread {_PACKAGE}><Spread>{spread}</Spread></idPkg:Spread>",
            **parts,
        }
    )


BOLD = ' FontStyle="Bold"'
_NOTE = paragraph(run("<Content><?ACE 4?>\tIt takes an hour.</Content>"))
_TABLE = f'<Table Self="t"><Cell Name="0:0">{paragraph(run("The red door"))}</Cell></Table>'
BROCHURE = package(
    paragraph(
        run("Water the "),
        run("young roses", BOLD),
        run(
            f'<Content> in </Content><HyperlinkTextSource Self="link"><Content>the garden</Content>'
            f"</HyperlinkTextSource><Content>.</Content><Footnote>{_NOTE}</Footnote><Br/>"
            f"<Content>See page <?ACE 18?> for more</Content><Br/>{_TABLE}"
        ),
    )
)
