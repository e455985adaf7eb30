# From this folder: conda env create -f environment.yml && conda activate ordlib
name: ordlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - beautifulsoup4>=4.13
  - cloudpickle>=3
  - distributed>=2025.1
  - h5py>=3.13
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.5
  - jupyterlab>=4.4
  - matplotlib-base>=3.10
  - nbval>=0.11
  - numba>=0.62
  - numpy>=2.2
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
      - python-calamine>=0.4
      - rdata>=1.0
      - -e .
