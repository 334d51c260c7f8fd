#include "base/redact.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <string>
#include <utility>
#include <vector>

namespace hw {
namespace {

void expect_redacted(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(redact(text), expected);
    EXPECT_EQ(redact(expected), expected) << "output may be redacted twice";
  }
}

TEST(Redact, HidesAKnownSecretInEachOfItsForms) {
  register_secret("p@ss w'rd/\"é+1");
  for (const std::string form :
       {R"(p@ss w'rd/"é+1)", R"(p@ss w''rd/"é+1)", R"(p@ss w\'rd/"é+1)", R"(p@ss w\''rd/"é+1)", R"(p@ss w'rd/\"é+1)",
        "p@ss w'rd/\\\"\\u00e9+1", R"(p@ss w&apos;rd/&quot;é+1)", "p%40ss%20w%27rd%2F%22%C3%A9%2B1",
        "p%40ss+w%27rd%2f%22%c3%a9%2b1", "p%2540ss%2520w%2527rd%252F%2522%25C3%25A9%252B1"}) {
    EXPECT_EQ(redact("refused x" + form + "x today"), "refused x***x today");
  }
}

TEST(Redact, HidesOverlappingSecretsWhole) {
  register_secret("Abcdef12");
  register_secret("ef12Ghijkl");
  register_secret("Abcdef12-and-more");
  expect_redacted({{"Abcdef12Ghijkl", "***"}, {"(Abcdef12-and-more)", "(***)"}, {"Abcdef12 Abcdef12", "*** ***"}});
}

TEST(Redact, HidesEachLineOfALongKey) {
  register_secret("MIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n");
  EXPECT_EQ(redact("bad line AQEFAASCBKcwggSjAgEAAoIB"), "bad line ***");
}

TEST(Redact, ShortSecretsDoNotMangleOtherWords) {
  for (const char* secret : {"", "e", "x1", "tiger"}) register_secret(secret);
  expect_redacted({{"the x1 tigers, a_tiger", "the x1 tigers, a_tiger"},
                   {"login tiger failed", "login *** failed"},
                   {"u%3Atiger%40h \\ntiger \x1b[1mtiger", "u%3A***%40h \\n*** \x1b[1m***"},
                   {"password=x1", "password=***"}});
}

TEST(Redact, HidesCredentialsByTheirShape) {
  expect_redacted({
      {"postgres://etl:hunter2@db:5432/lake is down", "postgres://etl:***@db:5432/lake is down"},
      {"mysql://etl:a/b@c@db/x?y=a@b", "mysql://etl:***@db/x?y=a@b"},
      {"redis://:hunter2@db", "redis://:***@db"},
      {"\"host=db password=hunter2 dbname=x\": refused", "\"host=db password=*** dbname=x\": refused"},
      {R"(host=db password='a b\'c' port=1)", "host=db password='***' port=1"},
      {"ATTACH 'host=db password=''a b'' port=1'", "ATTACH 'host=db password=''***'' port=1'"},
      {"ATTACH 'host=db passwd=hunter2' AS x", "ATTACH 'host=db passwd=***' AS x"},
      {"Server=db;Pwd={a;b};Uid=etl", "Server=db;Pwd={***};Uid=etl"},
      {"AccountName=shop;AccountKey=ab+c/d==;EndpointSuffix=x", "AccountName=shop;AccountKey=***;EndpointSuffix=x"},
      {"GET /a?sv=1&sig=ab%2F&se=2 gave 403", "GET /a?sv=1&sig=***&se=2 gave 403"},
      {"/a?X-Amz-Credential=K%2F1&X-Amz-Signature=f00", "/a?X-Amz-Credential=***&X-Amz-Signature=***"},
      {"sasl.password=hunter2", "sasl.password=***"},
      {R"({"user": "etl", "client_secret":"a\"b", "token": "c"})",
       R"({"user": "etl", "client_secret":"***", "token": "***"})"},
      {R"(body "{\"password\": \"a b\"}" refused)", R"(body "{\"password\": \"***\"}" refused)"},
      {"{'api_key': 'abc'}", "{'api_key': '***'}"},
      {" 4 | crm: {user: etl, password: hunter2}", " 4 | crm: {user: etl, password: ***}"},
      {"  secret: \"a b\"\n  password: x\n", "  secret: \"***\"\n  password: ***\n"},
      {"CREATE SECRET (KEY_ID 'a', SECRET 'b''c', REGION 'd')",
       "CREATE SECRET (KEY_ID '***', SECRET '***', REGION 'd')"},
      {"SET s3_secret_access_key = 'abc'", "SET s3_secret_access_key = '***'"},
      {"Authorization: Bearer abc\nHost: x", "Authorization: Bearer ***\nHost: x"},
      {"authorization: Basic dTpw\r\n", "authorization: Basic ***\r\n"},
      {"sent Bearer eyJhbGci.eyJzdWIi.c2ln. It expired", "sent Bearer ***. It expired"},
      {"x-amz-security-token:FwoGZXIvYXdz\n", "x-amz-security-token:***\n"},
      {"key AKIAIOSFODNN7EXAMPLE is unknown", "key *** is unknown"},
      {"-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----",
       "-----BEGIN PRIVATE KEY-----***-----END PRIVATE KEY-----"},
  });
}

TEST(Redact, KeepsTheDiagnosisOfACloudError) {
  expect_redacted({
      {"<Error><Code>SignatureDoesNotMatch</Code><Message>Check your key.</Message><AWSAccessKeyId>k</AWSAccessKeyId>"
       "<StringToSign>a\nb</StringToSign><SignatureProvided>f0</SignatureProvided><Token-0>t</Token-0>"
       "<CanonicalRequestBytes>47 45</CanonicalRequestBytes><Key>a.csv</Key></Error>",
       "<Error><Code>SignatureDoesNotMatch</Code><Message>Check your key.</Message><AWSAccessKeyId>***</AWSAccessKeyId>"
       "<StringToSign>***</StringToSign><SignatureProvided>***</SignatureProvided><Token-0>***</Token-0>"
       "<CanonicalRequestBytes>***</CanonicalRequestBytes><Key>a.csv</Key></Error>"},
      {"<AuthenticationErrorDetail>The MAC signature 'c2ln' is not the same. Server used following string to sign: "
       "'GET\n/shop'.</AuthenticationErrorDetail>",
       "<AuthenticationErrorDetail>The MAC signature '***' is not the same. Server used following string to sign: "
       "***</AuthenticationErrorDetail>"},
  });
}

TEST(Redact, LeavesOrdinaryTextAlone) {
  for (const std::string text : {
           "select password, token::varchar from users where password = other_column",
           "select 1 from a join b on a.token=b.token and (password=old_password) where token = 'the'",
           "select {'password': password, 'secret': 1}, \"password\" = \"secret\", password_hash, f(token := 1)",
           "-- @materialize merge key=token cursor=secret",
           "FATAL: password authentication failed for user \"etl\"",
           "no password: set one in headwater.yml",
           "unexpected token: select",
           "      password: VARCHAR\n      secret: VARCHAR NOT NULL",
           "crm: {password: \"${CRM_PASSWORD}\", url: \"postgres://etl:${PGPASSWORD}@db/lake\", secret: ${S}}",
           "http://localhost:8080/@scope/x and ssh://git@host:22/x and mailto:a@b",
           "the bearer token is missing; authorization: denied",
           R"({"name": "password", "column": "secret", "password": null})",
           "usage: login <password> <TOKEN> now",
       }) {
    EXPECT_EQ(redact(text), text);
  }
}

TEST(Redact, FinishesOnMegabytesOfNearMisses) {
  for (const std::string piece : {"a://b:", "<Secret", "password:", "= ", " ", "Bearer a", "(", "x-token:", "'"}) {
    std::string text;
    while (text.size() < 200'000) text += piece;
    EXPECT_FALSE(redact(text + " token=1").empty());
  }
}

TEST(Redact, NoSurroundingTextRevealsASecret) {
  register_secret("Zq9!known");
  const auto pieces = rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("password", "=", ":", "'", "\"", "\\", " ", "://", "@", "<", ">", "Token",
                                    "Bearer ", "{", "by", "Zq9!known", "\n"));
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const auto& piece : *pieces) text += piece;
    RC_ASSERT(redact(text).find("Zq9") == std::string::npos);
  }));
}

}  // namespace
}  // namespace hw
