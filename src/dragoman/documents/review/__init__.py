"""A document's units as a reviewer gets them and gives them back: with inline codes, and as XLIFF."""
