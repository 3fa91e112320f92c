"""A small environment for tests."""

import gradewell as gw


class Shop:
    def __init__(self):
        self.orders = {
            "A1": {"status": "pending", "address": "서울"},
            "A2": {"status": "pending", "address": "北京"},
        }
        self.mail = []

    def cancel(self, order):
        self.orders[order]["status"] = "cancelled"

    def move(self, order, address):
        self.orders[order]["address"] = address

    def send(self, to):
        self.mail.append({"to": to})


def action(name, **arguments):
    return {"name": name, "arguments": arguments}


CANCEL = action("cancel", order="A1")


def task(*does, **references):
    """An example whose inputs tell `actor` what to do."""
    return {"inputs": {"does": list(does)}, "outputs": references}


def actor(inputs):
    for each in inputs["does"]:
        getattr(gw.environment(), each["name"])(**each["arguments"])
    return "Done."
