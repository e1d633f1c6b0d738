"""Choose how a loaded module is run: by our own forward pass, with 16-bit or 32-bit weights, or by transformers."""

from typing import Any

from steering.defaults import Precision
from steering.errors import TOO_LARGE, SteeringError, is_out_of_memory
from steering.model.cpu import gpt2, llama
from steering.model.cpu.kernels import fastest_packer, plain_float32
from steering.model.cpu.network import CpuNetwork
from steering.model.hooked import HookedNetwork
from steering.model.network import Network

# Each says which configs it computes exactly as transformers does, and empties the module block by block.
CPU_FAMILIES = {"gpt2": gpt2, "llama": llama, "qwen2": llama, "smollm3": llama}


def network_for(module: Any, device: str, precision: Precision) -> Network:
    if device != "cpu":
        # ZeroGPU lends no GPU at start-up, so one named device is filled only after the weights have been checked.
        network = HookedNetwork(module)
        try:
            if device != "cuda":
                module.to(device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise SteeringError(f"Could not move the model to {device}: {TOO_LARGE}.") from error
        return network
    family, packer = _family_of(module.config), _packer_for(precision)
    if family is None:
        return HookedNetwork(module.float())
    path = packer.__name__.replace("_", " ")
    return CpuNetwork(family.rearrange(module, packer), path)


def keeps_float32(config: Any, precision: Precision) -> bool:
    """Whether the weights take four bytes each on this CPU."""
    return _family_of(config) is None or _packer_for(precision) is plain_float32


def _family_of(config: Any) -> Any:
    family = CPU_FAMILIES.get(config.model_type)
    return family if family and family.supports(config) else None


def _packer_for(precision: Precision) -> Any:
    return plain_float32 if precision == "float32" else fastest_packer()
