language: rust
base_os_version: ubuntu-24-04
