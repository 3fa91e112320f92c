"""The environment: a shop's orders, and what can be done to them."""

import json
from typing import Any

from . import PROJECT

Order = dict[str, Any]


class Shop:
    """Each trial gets a new one. It does not enforce the policy: that is the agent's job."""

    def __init__(self) -> None:
        self.orders: dict[str, Order] = json.loads((PROJECT / "orders.json").read_bytes())

    def state(self) -> dict[str, Any]:
        """What `final_state` compares."""
        return {"orders": self.orders}

    def get_order(self, order_id: str) -> Order:
        if (order := self.orders.get(order_id.strip().lstrip("#").upper())) is None:
            raise LookupError(f"There is no order {order_id}.")
        return order

    def cancel_order(self, order_id: str) -> None:
        self.get_order(order_id)["status"] = "cancelled"

    def refund_order(self, order_id: str) -> None:
        self.get_order(order_id)["status"] = "refunded"

    def change_address(self, order_id: str, address: str) -> None:
        self.get_order(order_id)["address"] = address

    def change_quantity(self, order_id: str, quantity: int) -> None:
        self.get_order(order_id)["quantity"] = quantity
