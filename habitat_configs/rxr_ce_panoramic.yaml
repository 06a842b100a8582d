# @package _global_
# RxR-CE with ETPNav's rig: twelve level cameras, each about the square centre of the official image.
defaults:
  - /parts/rxr_body
  - /parts/panorama
  - _self_

habitat:
  simulator:
    agents:
      main_agent:
        sim_sensors:
          rgb_sensor: {width: 224, height: 224, hfov: 63}
          depth_sensor: {width: 256, height: 256}
