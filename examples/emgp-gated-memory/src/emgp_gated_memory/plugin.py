from emgp import nn


class GatedMemoryModule(nn.Sequential):
    """Memories of several lengths, of which the present decides how much to let through.

    Being made of emgp's primitives, it streams in C++ and exports to a microcontroller.
    """

    def __init__(self, scales: int = 3, width: int = 16) -> None:
        memories = nn.Branches(*(nn.Ema(gamma=-2.0 - scale) for scale in range(scales)))
        gate = nn.Sequential(nn.Dense(scales * width), nn.Apply("sigmoid"))
        recalled = nn.Branches(memories, gate, join="multiply")
        super().__init__(nn.Residual(recalled, nn.Dense(width)), nn.Norm())
