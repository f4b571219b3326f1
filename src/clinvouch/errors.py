"""Expected failures. Each message gives the cause and the next step, and never a patient's values."""


class ClinvouchError(Exception):
    """A failure that the user can act on; the command line prints it without a traceback."""

    exit_code = 1


class InputError(ClinvouchError):
    """An argument or a file is malformed, ambiguous or past a stated limit."""

    exit_code = 2


class NotFoundError(ClinvouchError):
    """Something named by the user, or needed for the job, is not installed or does not exist."""

    exit_code = 3


class WorkspaceError(ClinvouchError):
    """The workspace cannot be used as it is."""

    exit_code = 4


class ServiceError(ClinvouchError):
    """An outside service could not be reached, or failed."""

    exit_code = 5
