# The paper's 8x4 grid of a scene: a pan-tilt camera that looks outwards. Angles are in degrees.
views:
  azimuths: 8
  elevations: [-67.5, -22.5, 22.5, 67.5]
moves: # the most stops in one move, either way
  azimuth: 2
  elevation: 2
joints: # speeds in degrees per second
  azimuth: {name: pan, speed: 120}
  elevation: {name: tilt, speed: 120}
settle_seconds: 0.1
camera:
  field_of_view: 45
