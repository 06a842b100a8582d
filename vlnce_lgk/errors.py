"""Errors that a user can put right. Each message names the cause and, where there is one, the fix."""


class UserError(Exception):
    """The command line prints these without a traceback."""


class MissingDataError(UserError):
    """A dataset, scene, model or other input is not where it should be."""


class BadFileError(UserError):
    """A file is damaged, of another kind, or past a stated limit."""


class MismatchError(UserError):
    """Two things that must agree do not: a checkpoint and its features, a run and its folder."""


class SetupError(UserError):
    """The machine lacks something: EGL, Habitat, spaCy's model."""
