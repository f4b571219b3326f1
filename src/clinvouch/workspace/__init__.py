"""Where state lives: settings, databases, atomic files, and progress on long work."""

from clinvouch.workspace.atomic import atomic_file
from clinvouch.workspace.building import built_folder
from clinvouch.workspace.database import Database
from clinvouch.workspace.folder import Workspace
from clinvouch.workspace.progress import Listener, listening, notify, track

__all__ = ["Database", "Listener", "Workspace", "atomic_file", "built_folder", "listening", "notify", "track"]
