"""Users' files to a cohort."""
