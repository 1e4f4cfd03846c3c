"""Fine-tuning a translator on people's translations.

Only `network.py` and `tuning.py` import PyTorch, and only a training's own process imports them.
"""
