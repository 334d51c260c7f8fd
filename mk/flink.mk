# The Flink cluster that the long tests start: Apache's own jars. Those of the distribution come in a Python package,
# and tests/flink_cluster/pom.xml names the gateway and the Kafka connector.

FLINK_VERSION := 2.2.1
FLINK_POM := tests/flink_cluster/pom.xml
FLINK_JARS := $(CACHE)/flink-$(FLINK_VERSION)-$(shell cksum < $(FLINK_POM) | cut -d' ' -f1)
export HEADWATER_FLINK_JARS := $(FLINK_JARS)

.PHONY: flink
flink: $(FLINK_JARS)
test-long: flink

$(FLINK_JARS): | venv
	@scripts/setup.sh test
	@rm -rf $@.part
	$(VENV)/bin/uv pip install -q --python $(PYTHON) --no-deps --no-cache --target $@.part \
	  apache-flink-libraries==$(FLINK_VERSION)
	mvn --batch-mode --quiet --strict-checksums --file $(FLINK_POM) -DoutputDirectory=$@.part/pyflink/lib \
	  -DexcludeTransitive=true org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
	@mv $@.part/pyflink/lib $@ && rm -rf $@.part
