"""From the name of a service, built in or the operator's own, to something that a graph can run."""
