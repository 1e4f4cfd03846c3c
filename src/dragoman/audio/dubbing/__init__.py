"""From spoken lines to a dubbed file: who sounds how, when each line is said, the mix, and the container."""
