"""The one error that bad input raises."""


class BandstandError(ValueError):
    """Input that cannot be used, with a message for a musician.

    `field` names the argument at fault, where there is one, so that a form can point at it.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
