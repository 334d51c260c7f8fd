# The S3 and MySQL servers of tests/servers.py, which reads the versions from this file.
# PostgreSQL and MariaDB are Debian's, and scripts/setup.sh installs them.

MINIO_VERSION := 2025.01.20.14.49.07
MINIO := $(CACHE)/minio-$(MINIO_VERSION)/.installed

MYSQL_VERSION := 9.6.0
MYSQL := $(CACHE)/mysql-$(MYSQL_VERSION)/.installed

TEST_NEEDS += $(MINIO) $(MYSQL)

.PHONY: servers
servers: $(MINIO) $(MYSQL)

$(MINIO): | venv
	$(PYTHON) scripts/conda_install.py $(@D) minio-server=$(MINIO_VERSION)

$(MYSQL): | venv
	$(PYTHON) scripts/conda_install.py $(@D) mysql-server=$(MYSQL_VERSION)
