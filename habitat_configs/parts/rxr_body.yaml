# @package _global_
# RxR-CE's body, which both of its rigs mount.
defaults:
  - /parts/common
  - _self_

habitat:
  dataset:
    type: RxR-CE
  simulator:
    turn_angle: 30
    habitat_sim_v0:
      allow_sliding: false
    agents:
      main_agent:
        height: 0.88
        radius: 0.18
        sim_sensors:
          rgb_sensor: {position: [0.0, 0.88, 0.0]}
          depth_sensor: {min_depth: 0.5, max_depth: 5.0}
