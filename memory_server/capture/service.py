from memory_server.memories import Memories
from moorings_core.serving.tools import Service


def capture_service(memories: Memories) -> Service:
    return Service()
