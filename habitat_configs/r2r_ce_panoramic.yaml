# @package _global_
# R2R-CE with ETPNav's rig: the official camera, twelve times.
defaults:
  - /r2r_ce
  - /parts/panorama
  - _self_
