# One motor, and a fixed camera that looks slightly down. Angles are in degrees.
views:
  azimuths: 12
  elevations: [20]
moves: # any stop can be reached in one move
  azimuth: 6
joints: # speeds in degrees per second
  azimuth: {name: turntable, speed: 60}
settle_seconds: 0.3
camera:
  field_of_view: 30
