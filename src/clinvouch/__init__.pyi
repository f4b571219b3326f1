from . import drugs as drugs
from . import llm as llm
from . import parallel as parallel
from . import patients as patients
from . import terminology as terminology
from . import valuesets as valuesets
from .errors import ClinvouchError as ClinvouchError
from .overview import status as status
from .workspace import Workspace as Workspace

__version__: str
