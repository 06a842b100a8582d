"""An agent of your own, for `eval` to run, score and report on. From the project's folder:

    vlnce-lgk houses --out data/houses --count 2
    vlnce-lgk eval --task r2r-ce --data data/houses --split val_unseen \
        --agent examples.own_agent:Wanderer --limit 6 --out runs/wanderer
"""

from vlnce_lgk.agents.base import Agent, as_instruction
from vlnce_lgk.sim.base import Action, Observation, Sensing
from vlnce_lgk.tasks.episodes import Instruction


class Wanderer(Agent):
    """Takes a step for each word of the instruction, and turns away from walls."""

    rig = "official"  # one camera; "panoramic" mounts twelve

    def reset(self, instruction: Instruction | str, seed: int = 0) -> None:
        self.steps_left = len(as_instruction(instruction).text.split())
        self.turn: Action | None = None

    @property
    def sensing(self) -> Sensing:
        return Sensing.DEPTH  # what is not asked for is not rendered

    def act(self, observation: Observation) -> Action:
        assert observation.depth is not None
        if not self.steps_left:
            return Action.STOP
        (image,) = observation.depth
        metres = 10 * image[len(image) // 2]  # along the horizon; R2R-CE's depth maps 0-10 m to 0-1
        left, ahead, right = (metres[k * len(metres) // 3 : (k + 1) * len(metres) // 3] for k in range(3))
        if observation.collided or ahead.min() < 0.6:
            # Keep turning the same way, or a corner would hold the agent for ever.
            self.turn = self.turn or (Action.TURN_LEFT if left.mean() > right.mean() else Action.TURN_RIGHT)
            return self.turn
        self.turn = None
        self.steps_left -= 1
        return Action.MOVE_FORWARD
