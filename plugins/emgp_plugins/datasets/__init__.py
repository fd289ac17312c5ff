"""The datasets for dense gesture recognition."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_datasets() -> dict[str, Deferred]:
    return {
        "simulated": Deferred(
            f"{__name__}.simulated:Simulated", "Simulated: 8 channels, 7 classes"
        ),
        "3dc": Deferred(f"{__name__}.three_dc:ThreeDc", "3DC armband: 10 channels, 11 classes"),
        "myo-readings": Deferred(f"{__name__}.myo_readings:MyoReadings", "Myo armband: 8 classes"),
        "meclab": Deferred(f"{__name__}.meclab:Meclab", "The CEMA paper's: 8 channels, 7 classes"),
    }
