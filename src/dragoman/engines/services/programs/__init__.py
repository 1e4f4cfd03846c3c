"""Existing programs as services."""

from dragoman.engines.services.programs.program import Program
from dragoman.engines.services.programs.warden import Warden

__all__ = ["Program", "Warden"]
