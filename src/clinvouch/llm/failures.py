"""The ways in which a question can end without an answer."""

from clinvouch.errors import ClinvouchError, ServiceError, WorkspaceError


class Waiting(Exception):  # noqa: N818
    """The answer is not here yet: this is a dry run or a batch round, or the token cap is reached.

    It is no `ClinvouchError`, so that a job which handles failures does not mistake it for one.
    """


class CallError(ServiceError):
    """One question got no usable answer, retries included. Other inputs carry on."""


class ProviderError(ServiceError):
    """No question can be answered now (a wrong key, model or address, or no quota), so the run stops."""


class PrivacyError(ClinvouchError):
    """Patient data was about to go somewhere that is not approved, so the run stops."""

    exit_code = 7


# With a workspace that cannot be written, every further answer would be paid for and lost.
STOPS_THE_RUN = (PrivacyError, ProviderError, WorkspaceError)


class UnfinishedError(ClinvouchError):
    """Some inputs still wait for answers. The same command continues from where this one stopped."""

    exit_code = 6
