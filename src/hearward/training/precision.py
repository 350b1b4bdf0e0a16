"""Whether training's products can be in 16 bits, which doubles their speed."""

import torch


def has_16_bits(values: torch.Tensor) -> bool:
    """Whether the device that holds these has instructions for them."""
    if values.is_cpu:
        return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))
    return torch.cuda.is_bf16_supported(False)
