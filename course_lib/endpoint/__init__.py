"""The loopback endpoint through which every SDK and framework reaches its model."""

from course_lib.endpoint.answer import CapReached, NotRecorded
from course_lib.endpoint.connection import Connection, connect, serve

__all__ = ["CapReached", "Connection", "NotRecorded", "connect", "serve"]
