#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "types/type.hpp"

/// How DuckDB's values are held in a Flink job. Flink's own types wrap around, round, or turn NULL where DuckDB's fail,
/// so a job has few of them: an integer is a BIGINT, a DECIMAL or HUGEINT is its digits as a DECIMAL(38,0), a DATE is
/// a BIGINT of days since 1970, and a timestamp one of microseconds. Every function here takes and gives Flink SQL.
namespace hw::engines::flink {

inline constexpr std::int64_t kMicrosecondsOfDay = 86'400'000'000;

/// A letter as in `spark::signature`, but `f` only for a DOUBLE. Throws Unsupported for a type that a job cannot hold.
char kind_of(const Type& type);
/// The Flink type that holds it.
std::string held_as(const Type& type);
std::string null_of(const Type& type);

/// The only way for a user's text into an expression.
std::string text_literal(std::string_view text);
/// Of digits, or for a DOUBLE of its spelling.
std::string number_literal(std::string_view digits, const Type& type);
/// Of up to 38 digits, in whichever type Flink gives it.
std::string whole_literal(const std::string& digits);
/// `pattern` with each `$0` to `$9` filled in. Throws Unsupported where the result is too long for Flink to compile.
std::string fill(std::string_view pattern, const std::vector<std::string>& arguments);

/// What starts the message of `failure`, in the exception that Flink reports.
inline constexpr std::string_view kFailureMark = "headwater: ";
/// Stands for a value of `type`, and fails the job with `message` when it is computed. `detail` is a STRING to add.
std::string failure(const Type& type, std::string_view message, const std::string& detail = "");
/// `value`, a whole number that is NULL where it overflowed, as `type` holds it. It fails where it is out of range,
/// unless one of `operands` is NULL.
std::string in_range(const std::string& value, const Type& type, const std::vector<std::string>& operands);

std::string widened(const std::string& whole);
/// Times ten to the `places`, and rounded half away from zero.
std::string shifted(const std::string& whole, int places);
/// What is left over above the next lower multiple of `divisor`.
std::string floor_remainder(const std::string& whole, std::int64_t divisor);
std::string floor_quotient(const std::string& whole, std::int64_t divisor);
/// A Flink DATE.
std::string calendar_day(const std::string& days);

/// A character for each byte of its UTF-8. Flink sorts some strings by those bytes, as DuckDB does, and some by their
/// UTF-16. In this form the two agree.
std::string as_bytes(const std::string& text);
std::string from_bytes(const std::string& bytes);
std::string is_nan(const std::string& number);

/// As DuckDB's CAST, but text in an unusual spelling fails. Throws Unsupported.
std::string converted(const std::string& value, const Type& from, const Type& to);
/// Fails for text that `to` does not hold exactly. `what` names the text, and `where` is a STRING that places it.
std::string parsed(const std::string& text, const Type& to, std::string_view what, const std::string& where = "");
/// As the Kafka connector spells it in a message.
std::string printed(const std::string& value, const Type& type);

}  // namespace hw::engines::flink
