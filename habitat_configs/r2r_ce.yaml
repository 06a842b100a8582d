# @package _global_
# R2R-CE with its official camera.
defaults:
  - /parts/common
  - _self_

habitat:
  dataset:
    type: R2R-CE
  simulator:
    turn_angle: 15
    habitat_sim_v0:
      allow_sliding: true
    agents:
      main_agent:
        height: 1.5
        radius: 0.1
        sim_sensors:
          rgb_sensor: {width: 224, height: 224, hfov: 90, position: [0.0, 1.25, 0.0]}
          depth_sensor: {width: 256, height: 256, min_depth: 0.0, max_depth: 10.0}
