"""Our own decoder for text models on a CPU: ONNX Runtime does the arithmetic, and the search is ours.

It knows tokens by their numbers, and nothing of text or of any file. `weights.py` describes a model,
`network.py` builds its graphs, and `search.py` runs them. Every sum that a sentence's scores depend on is
either exact or made in an order of its own, so they are the same to the last bit in any batch.
"""
