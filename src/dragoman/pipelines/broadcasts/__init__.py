"""Sound from a URL: a file, an Icecast stream or HLS.

Only a command's own user and the operator's settings may name such a URL. No route imports this package.
"""
