"""InDesign's IDML: a zip file with a part for each story, and spreads whose frames show the stories."""

from dragoman.documents.office.idml.package import walk

__all__ = ["walk"]
