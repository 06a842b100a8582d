"""Vision-and-language navigation in continuous environments, with landmark-guided knowledge."""

import gymnasium

__version__ = "0.1.0"

for _name, _task in (("R2R-CE", "r2r-ce"), ("RxR-CE", "rxr-ce")):
    gymnasium.register(
        id=f"vlnce_lgk/{_name}-v0", entry_point="vlnce_lgk.sim.gym:NavigationEnv", kwargs={"task": _task}
    )
