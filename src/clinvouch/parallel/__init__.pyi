from .cluster import Cluster as Cluster
from .mapping import in_processes as in_processes
from .mapping import map_items as map_items
from .mapping import map_parts as map_parts
