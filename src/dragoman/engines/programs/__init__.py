"""Existing programs as services."""

from dragoman.engines.programs.program import Program
from dragoman.engines.programs.warden import Warden

__all__ = ["Program", "Warden"]
