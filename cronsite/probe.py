"""A container's health check: `python -m cronsite.probe beat` exits 0 if /healthz says beat is well."""

import os
import sys

import httpx2

if __name__ == "__main__":
    report = httpx2.get(f"{os.environ['CRONSITE_URL']}/healthz", trust_env=False).json()
    sys.exit(not report[sys.argv[1]])
