"""Checking XML against the schemas that Debian installs. Nothing is fetched."""

import os
import subprocess
import tempfile
from pathlib import Path

# Symfony's translation package has OASIS's schemas.
_XLIFF = Path("/usr/share/php/Symfony/Component/Translation/Resources/schemas")
_CATALOGUE = f"""<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
<uri name="http://www.w3.org/2001/xml.xsd" uri="{_XLIFF}/xml.xsd"/>
<uri name="{_XLIFF}/informativeCopiesOf3rdPartySchemas/w3c/xml.xsd" uri="{_XLIFF}/xml.xsd"/>
<nextCatalog catalog="/etc/xml/catalog"/>
</catalog>"""

DTD = ["--valid"]
DOCBOOK_5 = ["--relaxng", "/usr/share/xml/docbook/schema/rng/5.0/docbook.rng"]
XLIFF_1 = ["--schema", _XLIFF / "xliff-core-1.2-strict.xsd"]
XLIFF_2 = ["--schema", _XLIFF / "xliff-core-2.0.xsd"]


def faults(schema, *contents):
    """What xmllint says of the files, if any of them is not valid."""
    with tempfile.TemporaryDirectory() as folder:
        (catalogue := Path(folder, "catalogue")).write_text(_CATALOGUE)
        paths = [Path(folder, f"{number}.xml") for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        done = subprocess.run(
            ["xmllint", "--nonet", "--noout", *schema, *paths],
            capture_output=True,
            text=True,
            env={**os.environ, "XML_CATALOG_FILES": str(catalogue)},
            timeout=50,
        )
    return done.stderr if done.returncode else ""
