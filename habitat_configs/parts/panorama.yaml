# @package _global_
# Eleven more copies of the front camera. `rgb_30` and `depth_30` look 30 degrees to the left.
habitat:
  simulator:
    agents:
      main_agent:
        sim_sensors:
          rgb_30: &rgb
            uuid: rgb_30
            orientation: [0.0, 0.523598776, 0.0]
            type: ${..rgb_sensor.type}
            sensor_subtype: ${..rgb_sensor.sensor_subtype}
            width: ${..rgb_sensor.width}
            height: ${..rgb_sensor.height}
            hfov: ${..rgb_sensor.hfov}
            position: ${..rgb_sensor.position}
          rgb_60: {<<: *rgb, uuid: rgb_60, orientation: [0.0, 1.047197551, 0.0]}
          rgb_90: {<<: *rgb, uuid: rgb_90, orientation: [0.0, 1.570796327, 0.0]}
          rgb_120: {<<: *rgb, uuid: rgb_120, orientation: [0.0, 2.094395102, 0.0]}
          rgb_150: {<<: *rgb, uuid: rgb_150, orientation: [0.0, 2.617993878, 0.0]}
          rgb_180: {<<: *rgb, uuid: rgb_180, orientation: [0.0, 3.141592654, 0.0]}
          rgb_210: {<<: *rgb, uuid: rgb_210, orientation: [0.0, 3.665191429, 0.0]}
          rgb_240: {<<: *rgb, uuid: rgb_240, orientation: [0.0, 4.188790205, 0.0]}
          rgb_270: {<<: *rgb, uuid: rgb_270, orientation: [0.0, 4.712388980, 0.0]}
          rgb_300: {<<: *rgb, uuid: rgb_300, orientation: [0.0, 5.235987756, 0.0]}
          rgb_330: {<<: *rgb, uuid: rgb_330, orientation: [0.0, 5.759586532, 0.0]}
          depth_30: &depth
            uuid: depth_30
            orientation: [0.0, 0.523598776, 0.0]
            type: ${..depth_sensor.type}
            sensor_subtype: ${..depth_sensor.sensor_subtype}
            width: ${..depth_sensor.width}
            height: ${..depth_sensor.height}
            hfov: ${..depth_sensor.hfov}
            position: ${..depth_sensor.position}
            min_depth: ${..depth_sensor.min_depth}
            max_depth: ${..depth_sensor.max_depth}
            normalize_depth: ${..depth_sensor.normalize_depth}
          depth_60: {<<: *depth, uuid: depth_60, orientation: [0.0, 1.047197551, 0.0]}
          depth_90: {<<: *depth, uuid: depth_90, orientation: [0.0, 1.570796327, 0.0]}
          depth_120: {<<: *depth, uuid: depth_120, orientation: [0.0, 2.094395102, 0.0]}
          depth_150: {<<: *depth, uuid: depth_150, orientation: [0.0, 2.617993878, 0.0]}
          depth_180: {<<: *depth, uuid: depth_180, orientation: [0.0, 3.141592654, 0.0]}
          depth_210: {<<: *depth, uuid: depth_210, orientation: [0.0, 3.665191429, 0.0]}
          depth_240: {<<: *depth, uuid: depth_240, orientation: [0.0, 4.188790205, 0.0]}
          depth_270: {<<: *depth, uuid: depth_270, orientation: [0.0, 4.712388980, 0.0]}
          depth_300: {<<: *depth, uuid: depth_300, orientation: [0.0, 5.235987756, 0.0]}
          depth_330: {<<: *depth, uuid: depth_330, orientation: [0.0, 5.759586532, 0.0]}
