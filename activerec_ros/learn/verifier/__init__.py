"""Makes the networks that `activerec_ros.parts` ships, from pictures that it generates."""
