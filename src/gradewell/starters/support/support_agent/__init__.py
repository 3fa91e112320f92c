"""A support agent that changes a shop's orders."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
