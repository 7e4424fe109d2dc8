"""The file to give to spark-submit. `sparkdq_job.py --help` lists its flags."""

import sys

from sparkdq_engine.cli import job_main

if __name__ == "__main__":
    sys.exit(job_main(sys.argv[1:]))
