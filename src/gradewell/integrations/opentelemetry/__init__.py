"""OpenTelemetry spans made in this process."""

from typing import Any

from gradewell.tracing.patching import Hook, Patches


def _hook_api(api: Any, patches: Patches) -> None:
    from gradewell.integrations.opentelemetry.tracer import hook_api

    hook_api(api, patches)


def _hook_sdk(sdk: Any, patches: Patches) -> None:
    from gradewell.integrations.opentelemetry.tracer import hook_sdk

    hook_sdk(sdk, patches)


HOOKS = {
    "opentelemetry.trace": Hook(_hook_api, "spans are recorded only if you set a tracer provider"),
    "opentelemetry.sdk.trace": Hook(_hook_sdk, "its spans are not recorded"),
}
