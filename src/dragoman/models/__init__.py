"""Which model serves a need, and getting it onto this machine in a form that loads.

Start at `library.py`. Importing this package loads no inference or network library.
"""

from dragoman.models import catalogue
from dragoman.models.failures import Unusable
from dragoman.models.installer import Probe
from dragoman.models.library import Installed, Library, Route
from dragoman.models.need import Family, Model, Need
from dragoman.models.progress import Progress
from dragoman.models.tokens import Vocabulary, vocabulary

__all__ = [
    "Family",
    "Installed",
    "Library",
    "Model",
    "Need",
    "Probe",
    "Progress",
    "Route",
    "Unusable",
    "Vocabulary",
    "catalogue",
    "vocabulary",
]
