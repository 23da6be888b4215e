# conda env create -f environment.yml, from the root of a clone. A test keeps this in step with
# pyproject.toml. Unlike constraints.txt it does not pin, so a model's last digits may differ.
name: memfront
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - filelock>=3.16
  - httpx>=0.27
  - huggingface_hub>=1.0
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyter_client>=8.6
  - jupyterlab>=4.2
  - jupytext>=1.16
  - latex2mathml>=3.77
  - lazy_loader>=0.4
  - matplotlib-base>=3.10
  - nbconvert>=7.16
  - nbformat>=5.10
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - platformdirs>=4.2
  - psutil>=6.0
  - pygments>=2.18
  - safetensors>=0.5
  - scipy>=1.13
  - seaborn>=0.13
  - pytorch>=2.6
  - tqdm>=4.66
  - transformers>=5.0
  - typer>=0.16
  - datasets>=3.0
  - distributed>=2025.1
  - hypothesis>=6.100
  - mypy>=1.11
  - nbval>=0.11
  - pytest>=8.3
  - ruff>=0.8
  - pip:  # absent from conda-forge, or too old there
      - python-sat>=1.8.dev13
      - sentence-transformers>=5.0
      - import-linter>=2.1
      - playwright>=1.48
      - -e .
