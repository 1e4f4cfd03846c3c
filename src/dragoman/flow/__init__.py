"""Messages, services, graphs, running and batching. Nothing here knows of a model, socket or database."""

from dragoman.flow.batch_queue import Urgency
from dragoman.flow.batcher import Batcher, Turnstile, turn_of, urgency_of
from dragoman.flow.graph import Graph, Node, Router
from dragoman.flow.message import Audio, Closed, Content, Message
from dragoman.flow.model import model
from dragoman.flow.service import Emit, Inbox, Service, service
from dragoman.flow.stream import AsyncHandler, run
from dragoman.flow.tasks import finishing, first_of, shared, task_group, together

__all__ = [
    "AsyncHandler",
    "Audio",
    "Batcher",
    "Closed",
    "Content",
    "Emit",
    "Graph",
    "Inbox",
    "Message",
    "Node",
    "Router",
    "Service",
    "Turnstile",
    "Urgency",
    "finishing",
    "first_of",
    "model",
    "run",
    "service",
    "shared",
    "task_group",
    "together",
    "turn_of",
    "urgency_of",
]
