# From this folder: conda env create -f environment.yml && conda activate ordlib
name: ordlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - charset-normalizer>=3.4
  - distributed>=2025.1
  - ipywidgets>=8.1
  - joblib>=1.5
  - jupyterlab>=4.4
  - matplotlib-base>=3.10
  - nbval>=0.11
  - numba>=0.62
  - numpy>=2.2
  - openpyxl>=3.1
  - pandas>=3.0
  - papermill>=2.6
  - pooch>=1.8
  - psutil>=6
  - scikit-learn>=1.7
  - scipy>=1.15
  - seaborn>=0.13
  - statsmodels>=0.14.6
  - threadpoolctl>=3.5
  - tqdm>=4.67
  - pip
  - pip:
      - rdata>=1.0
      - -e .
