# The Kafka broker that the tests start: Apache's own jars, at the version in tests/kafka_broker/pom.xml.

KAFKA_POM := tests/kafka_broker/pom.xml
KAFKA_JARS := $(CACHE)/kafka-$(shell cksum < $(KAFKA_POM) | cut -d' ' -f1)
export HEADWATER_KAFKA_JARS := $(KAFKA_JARS)

TEST_NEEDS += kafka

.PHONY: kafka
kafka: $(KAFKA_JARS)

$(KAFKA_JARS):
	@scripts/setup.sh test
	@rm -rf $@.part
	mvn --batch-mode --quiet --strict-checksums --file $(KAFKA_POM) -DoutputDirectory=$@.part \
	  org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
	@mv $@.part $@
