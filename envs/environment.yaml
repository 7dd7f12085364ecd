# conda env create --file envs/environment.yaml
name: landscape-pipe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint pins.txt
      - --editable ..
