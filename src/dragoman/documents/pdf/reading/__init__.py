"""From a page's content to its paragraphs: glyphs, then lines, then blocks in reading order."""
