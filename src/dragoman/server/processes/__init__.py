"""The three kinds of process (server, consumer and worker), from start to shutdown."""
