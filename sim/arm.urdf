<?xml version="1.0"?>
<!-- A six-joint arm that hangs above the part, which is at the origin. At zero it points along x. -->
<robot name="activerec_arm">
  <material name="frame"><color rgba="0.25 0.28 0.33 1"/></material>
  <material name="moving"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0.82"/><geometry><box size="0.2 0.2 0.04"/></geometry><material name="frame"/></visual>
    <collision><origin xyz="0.05 0 0.82"/><geometry><box size="0.2 0.2 0.04"/></geometry></collision>
  </link>

  <joint name="table_mount" type="fixed">
    <parent link="base"/><child link="table"/><origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="table">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><cylinder radius="0.11" length="0.004"/></geometry><material name="frame"/></visual>
  </link>

  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0.05 0 0.8" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.5" upper="3.5" effort="500" velocity="12.6"/>
  </joint>
  <link name="turret">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.04" length="0.1"/></geometry><material name="frame"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.04" length="0.1"/></geometry></collision>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 -0.1" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-0.6" upper="2.1" effort="500" velocity="12.6"/>
  </joint>
  <link name="upper_arm">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.225 0 0"/><geometry><box size="0.45 0.05 0.05"/></geometry><material name="moving"/></visual>
    <collision><origin xyz="0.225 0 0"/><geometry><box size="0.45 0.05 0.05"/></geometry></collision>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="lower_arm"/><origin xyz="0.45 0 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="2.7" effort="500" velocity="12.6"/>
  </joint>
  <link name="lower_arm">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.045 0.045"/></geometry><material name="moving"/></visual>
    <collision><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.045 0.045"/></geometry></collision>
  </link>

  <joint name="forearm" type="revolute">
    <parent link="lower_arm"/><child link="sleeve"/><origin xyz="0.2 0 0" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-3.2" upper="3.2" effort="500" velocity="12.6"/>
  </joint>
  <link name="sleeve">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.04 0.04"/></geometry><material name="moving"/></visual>
    <collision><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.04 0.04"/></geometry></collision>
  </link>

  <joint name="wrist" type="revolute">
    <parent link="sleeve"/><child link="hand"/><origin xyz="0.2 0 0" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.3" upper="2.3" effort="500" velocity="12.6"/>
  </joint>
  <link name="hand">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.035 0.035"/></geometry><material name="moving"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.035 0.035"/></geometry></collision>
  </link>

  <joint name="flange" type="revolute">
    <parent link="hand"/><child link="camera"/><origin xyz="0.05 0 0" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-3.2" upper="3.2" effort="500" velocity="12.6"/>
  </joint>
  <link name="camera">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.02 0 0"/><geometry><box size="0.04 0.06 0.04"/></geometry><material name="frame"/></visual>
    <collision><origin xyz="0.02 0 0"/><geometry><box size="0.04 0.06 0.04"/></geometry></collision>
  </link>

  <!-- An optical frame (REP 103): x right, y down, z towards the object. -->
  <joint name="camera_mount" type="fixed">
    <parent link="camera"/><child link="camera_optical_frame"/><origin xyz="0.04 0 0" rpy="1.5707963268 0 1.5707963268"/>
  </joint>
  <link name="camera_optical_frame">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
</robot>
