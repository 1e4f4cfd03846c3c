"""XML whose text is told from its data by rules: DITA's, DocBook's, ITS rules, or a list of elements."""
