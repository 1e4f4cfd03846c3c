"""Which model serves a need, getting it onto this machine, and loading it.

`library.py` chooses and installs, `model.py` says what a family must provide, and `families` has them all.
"""

from dragoman.models.failures import Unusable
from dragoman.models.library import Library
from dragoman.models.model import Model
from dragoman.models.need import Need
from dragoman.models.storage.folder import Progress

__all__ = ["Library", "Model", "Need", "Progress", "Unusable"]
