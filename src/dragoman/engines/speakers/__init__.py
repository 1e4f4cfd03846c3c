"""Who spoke when: voices in each stretch, then speakers across a recording, then each word's speaker."""
