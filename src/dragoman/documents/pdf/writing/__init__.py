"""From a translation to a page's content: fonts, shaping, fitting, and the editing of the file."""
