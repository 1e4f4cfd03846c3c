"""Existing programs as services."""

from dragoman.engines.services.programs.process import Warden
from dragoman.engines.services.programs.program import Program

__all__ = ["Program", "Warden"]
