"""Other products' APIs, over the same pipelines, keys, lanes and limits."""
