"""Labels .mir tests with llc's verdicts, makes mutants of them, and scores mirverify on both."""


class ParityError(Exception):
    """A problem with the arguments or the files, which is reported without a traceback."""
