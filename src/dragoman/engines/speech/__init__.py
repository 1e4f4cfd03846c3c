"""The services that find speech, recognise it and speak."""
