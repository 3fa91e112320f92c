"""The playground: tries of a changed prompt or parameter, which a server runs in other processes."""
