# The S3 server of tests/servers.py, which reads the version from this file.
# PostgreSQL and MariaDB are Debian's, and scripts/setup.sh installs them.

MINIO_VERSION := 2025.01.20.14.49.07
MINIO := $(CACHE)/minio-$(MINIO_VERSION)/.installed

TEST_NEEDS += $(MINIO)

.PHONY: servers
servers: $(MINIO)

$(MINIO): | venv
	$(PYTHON) scripts/conda_install.py $(@D) minio-server=$(MINIO_VERSION)
