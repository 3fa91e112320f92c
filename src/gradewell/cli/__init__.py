"""The `gradewell` command. Its modules parse arguments, call the library and print."""

from gradewell.cli.app import main

__all__ = ["main"]
