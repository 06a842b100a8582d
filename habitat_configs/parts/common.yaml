# @package _global_
# What R2R-CE and RxR-CE share. `import vlnce_lgk.sim.habitat_task` registers the types that habitat-lab
# lacks.
defaults:
  - /habitat: habitat_config_base
  - /habitat/task: task_config_base
  - /habitat/task/actions: [stop, move_forward, turn_left, turn_right]
  - /habitat/task/measurements: [distance_to_goal, success, spl]
  - /habitat/dataset: dataset_config_schema
  - /habitat/simulator/agents@habitat.simulator.agents.main_agent: agent_base
  - _self_

habitat:
  environment:
    max_episode_steps: 500
    iterator_options:
      shuffle: false
  dataset:
    # The data root, which holds datasets/ and scene_datasets/.
    data_path: data
    split: val_unseen
  task:
    type: VLN-v0
    lab_sensors:
      instruction_sensor: {type: InstructionTextSensor}
      pose_sensor: {type: BodyPoseSensor}
    measurements:
      success: {success_distance: 3.0}
      path_length: {type: PathLength}
      oracle_success: {type: OracleSuccess}
      ndtw: {type: NDTW}
      sdtw: {type: SDTW}
  simulator:
    type: VLN-CE-Sim
    forward_step_size: 0.25
    agents:
      main_agent:
        sim_sensors:
          rgb_sensor:
            type: HabitatSimRGBSensor
            sensor_subtype: PINHOLE
            orientation: [0.0, 0.0, 0.0]
          depth_sensor:
            type: HabitatSimDepthSensor
            sensor_subtype: PINHOLE
            orientation: [0.0, 0.0, 0.0]
            position: ${..rgb_sensor.position}
            hfov: ${..rgb_sensor.hfov}
            normalize_depth: true
