"""What any program needs: wording of messages, archives, workers, downloads and compiling."""
