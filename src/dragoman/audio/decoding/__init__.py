"""Reading any audio or video file as mono sound. Start at `recording.py`."""
