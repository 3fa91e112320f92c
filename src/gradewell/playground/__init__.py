"""The playground: tries of a changed prompt or parameter, each in a process of its own."""
