"""Every error that Kinline raises on purpose. Each message says what is wrong and what to do.

KinlineError
├── BadInput        the request cannot be read: BadNumber, WithheldNumber
├── Refused         no valid key, token or signature: Forbidden, if it is valid and not enough
├── NotFound        UnknownCaller, Erased
├── Conflict        it can be read, but not done as things stand: SharedNumber
├── TooFast         past a limit on the rate of requests or messages
├── Unavailable     something we depend on has failed: StoreDown, and the ...Failed errors
└── SetupNeeded     the installation or its settings need mending
"""


class KinlineError(Exception):
    code = "error"

    def __init__(self, message: str, *, code: str | None = None, **details: object) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details


class BadInput(KinlineError):
    code = "bad_input"


class BadNumber(BadInput):
    code = "bad_number"


class WithheldNumber(BadNumber):
    code = "withheld_number"


class Refused(KinlineError):
    code = "unauthorized"


class Forbidden(Refused):
    code = "forbidden"


class NotFound(KinlineError):
    code = "not_found"


class UnknownCaller(NotFound):
    code = "unknown_caller"

    def __init__(self) -> None:
        super().__init__("No such caller. Enrol them first.", found=False)


class Erased(UnknownCaller):
    """A write came too late: the person that it is about has been erased."""


class Conflict(KinlineError):
    code = "conflict"


class SharedNumber(Conflict):
    code = "shared_number"

    def __init__(self, ids: list[str]) -> None:
        super().__init__(f"Several people share this number. Use an id: {', '.join(ids)}", ids=ids)


class TooFast(KinlineError):
    code = "too_many_requests"


class Unavailable(KinlineError):
    code = "unavailable"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        lasting: bool = False,
        for_log: str | None = None,
        **details: object,
    ) -> None:
        super().__init__(message, code=code, **details)
        self.lasting = lasting  # so trying again would not help
        self.for_log = for_log or message  # without a provider's words, which may echo ours


class StoreDown(Unavailable):
    code = "store_unavailable"


class SpeechFailed(Unavailable):
    code = "speech_unavailable"


class ModelFailed(Unavailable):
    code = "model_unavailable"


class CarrierFailed(Unavailable):
    code = "carrier_failed"

    @property
    def unsent(self) -> bool:
        """Whether the carrier surely did nothing, so that no phone has rung or been texted."""
        return self.lasting or bool(self.details.get("unsent"))


class NotifierFailed(Unavailable):
    code = "notifier_failed"


class SetupNeeded(KinlineError):
    code = "setup_needed"
