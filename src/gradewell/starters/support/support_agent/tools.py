"""The agent's tools. Each acts on the shop of the trial that calls it."""

import json
from typing import Literal

from langchain_core.tools import ToolException, tool

import gradewell as gw


def _in_shop(action: str, *arguments: object) -> str:
    try:
        result = getattr(gw.environment(), action)(*arguments)
    except LookupError as error:
        raise ToolException(str(error)) from error
    return "Done." if result is None else json.dumps(result, ensure_ascii=False)


@tool
def get_order(order_id: str) -> str:
    """Look up an order."""
    return _in_shop("get_order", order_id)


@tool
def cancel_order(order_id: str) -> str:
    """Cancel an order."""
    return _in_shop("cancel_order", order_id)


@tool
def refund_order(order_id: str) -> str:
    """Refund an order."""
    return _in_shop("refund_order", order_id)


@tool
def change_address(order_id: str, address: Literal["home", "office"]) -> str:
    """Ship to a saved address."""
    return _in_shop("change_address", order_id, address)


@tool
def change_quantity(order_id: str, quantity: int) -> str:
    """Set the quantity."""
    return _in_shop("change_quantity", order_id, quantity)


TOOLS = [get_order, cancel_order, refund_order, change_address, change_quantity]
for each in TOOLS:
    each.handle_tool_error = True  # the model reads the error, and may try again
