"""What this package gives emgp. Keep heavy imports out of here, so that listing stays quick."""

from emgp import Deferred, hookimpl

EMGP_HOOK_VERSION = 1


@hookimpl
def emgp_temporal_modules() -> dict[str, Deferred]:
    factory = Deferred("emgp_gated_memory.plugin:GatedMemoryModule", "Gated EMA memories")
    return {"gated-memory": factory}
