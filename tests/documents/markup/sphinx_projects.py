"""A small manual that refers to its titles, and Sphinx's own word on where its links lead."""

import subprocess

from lxml import etree

CONF = 'extensions = [\n    "sphinx.ext.autosectionlabel",\n]\n'
PREFIXED = f"{CONF}autosectionlabel_prefix_document = True\n"
INDEX = """\
The shop
========

.. toctree::

   guide/prices
   works

"""
PAGES = {
    "guide/prices.rst": """\
======
Prices
======

Opening hours
-------------

Note: the *till*
----------------

Unused
------

Returns
-------

Opening hours
~~~~~~~~~~~~~

2024
----
""",
    "works.rst": """\
The works
=========

Tools
-----

Returns
~~~~~~~

The <b> sign
------------

.. only:: not html

   In print
   --------
""",
}


def project(folder, conf, references):
    for name, text in {"conf.py": conf, "index.rst": f"{INDEX}{references}\n", **PAGES}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def built(folder, conf):
    """For each of the index's references, its page and its section's number there. Then the warnings."""
    (folder / "conf.py").write_text(conf)
    output = folder.with_name(f"{folder.name}.xml")
    command = ["sphinx-build", "-q", "-b", "xml", folder, output]
    warnings = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
    links = []
    for link in etree.parse(output / "index.xml").xpath("//reference[inline]"):
        page, _, anchor = link.get("refuri", f"index#{link.get('refid')}").partition("#")
        ids = [each.get("ids").split() for each in etree.parse(output / f"{page}.xml").iter("section")]
        links.append((page, next(number for number, own in enumerate(ids) if anchor in own)))
    return links, warnings
