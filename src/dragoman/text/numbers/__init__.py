"""Numbers as each language writes them: in digits, with words of scale, and spelt out."""
