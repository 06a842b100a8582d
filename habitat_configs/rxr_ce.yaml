# @package _global_
# RxR-CE with its official camera, which tilts.
defaults:
  - /parts/rxr_body
  - /habitat/task/actions/look_up
  - /habitat/task/actions/look_down
  - _self_

habitat:
  task:
    actions:
      look_up: {tilt_angle: 30}
      look_down: {tilt_angle: 30}
  simulator:
    agents:
      main_agent:
        sim_sensors:
          rgb_sensor: {width: 640, height: 480, hfov: 79}
          depth_sensor: {width: 640, height: 480}
