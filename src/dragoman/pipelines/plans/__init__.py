"""From a profile and languages to a plan, and from a plan to its graph."""
