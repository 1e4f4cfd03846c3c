"""From timed speech to subtitles: cutting cues, breaking lines and writing the file."""
