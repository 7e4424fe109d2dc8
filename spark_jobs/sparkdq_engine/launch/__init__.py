"""What it takes to start the job: its request, its bundle and local Spark settings."""
