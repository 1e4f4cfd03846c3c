"""Dubbing: from timed lines to their speech, and from a recording or subtitles to a dubbed file."""
