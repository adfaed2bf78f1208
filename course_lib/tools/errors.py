"""The error that a tool raises for the model to read."""


class ToolError(Exception):
    """A tool could not do what was asked. The message goes to the model: say what to change.

    `transient` marks an error after which the same call may work a moment later.
    """

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
