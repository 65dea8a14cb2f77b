"""Makes the two networks that `activerec_ros.parts` ships, from pictures that it generates."""
