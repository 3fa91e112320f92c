"""Services that some tests need. Without one they skip, but in CI they fail."""

import os
import shutil
import subprocess

import pytest


def need(available, what):
    if available:
        return available
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}", pytrace=False)
    pytest.skip(f"needs {what}")


def need_program(name):
    """Its full path."""
    return need(shutil.which(name), f"`{name}` on the PATH")


def npm_project(request, name, packages):
    """A folder with these packages, kept between runs."""
    npm = need_program("npm")
    cache = getattr(request.config, "cache", None)
    folder = cache.mkdir(name) if cache else request.getfixturevalue("tmp_path")
    if not (folder / "installed").exists():
        options = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"]
        subprocess.run([npm, "install", "--prefix", folder, *options, *packages], check=True)
        (folder / "installed").touch()
    return folder
