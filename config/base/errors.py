"""The error that people see."""


class MembrickError(Exception):
    """A failure with a one-line `cause` and, where one exists, a `remedy`."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy


class InputError(MembrickError):
    """A failure that the input itself causes, so that trying again cannot help."""


class BrokenRuleError(MembrickError):
    """A refusal to store anything, because a privacy rule in the settings cannot be read.

    Storing now could keep just what the rule was written to keep out.
    """

    def __init__(self, problem: str) -> None:
        super().__init__(f"nothing is stored while a privacy rule may be broken ({problem})", "Mend that file.")


class NewerFormatError(MembrickError):
    """A refusal to use data that a later release of Membrick wrote, which must be left as it is."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} was written by a newer Membrick and is left untouched",
            "Restart your agent, which may still run the older one. Otherwise install the newer membrick-pipeline.",
        )
