"""Which model serves a need, and getting it onto this machine in a form that loads.

Start at `shelf.py`. Importing this package loads no inference or network library.
"""

from dragoman.models import catalogue
from dragoman.models.failures import Unusable
from dragoman.models.installer import Probe
from dragoman.models.need import Family, Model, Need
from dragoman.models.progress import Progress
from dragoman.models.shelf import Installed, Route, Shelf
from dragoman.models.tokens import Vocabulary, vocabulary

__all__ = [
    "Family",
    "Installed",
    "Model",
    "Need",
    "Probe",
    "Progress",
    "Route",
    "Shelf",
    "Unusable",
    "Vocabulary",
    "catalogue",
    "vocabulary",
]
