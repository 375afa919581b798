"""What any program needs of the machine: its folders, memory, signals and log, and files that are written safely."""
