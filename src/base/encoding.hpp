#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "base/source.hpp"

/// Text is in the encoding that its byte-order mark says, else in the one that the user names, else in UTF-8. Nothing
/// is guessed: any bytes are valid in most encodings, so a wrong guess would change letters without a word.
namespace hw {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The encoding of a file with these first four bytes. `named` is the user's `encoding:`, or empty.
std::string encoding_of(std::string_view start, const std::string& named);

/// Throws a Failure at `place` unless iconv knows the name.
void check_encoding(const std::string& name, const Span& place = {});

/// `bytes` as UTF-8. Nothing if they are not valid in `encoding`.
std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding);

/// Passes on a file's text piece by piece, as UTF-8 with no mark. Throws a Failure at the first line that is not valid,
/// whose help says that `encoding:` belongs `where`, unless that is empty.
void decode(std::istream& bytes, const std::string& path, const std::string& named, std::string_view where,
            const std::function<void(std::string_view)>& write);

/// The same for one of the project's own files, whole. `named` is nothing where no setting applies to it.
std::string decode_text(std::string bytes, const std::string& path, const std::optional<std::string>& named = {});

/// A model or a YAML file. Also refuses NUL characters.
SourcePtr decode_source(const std::string& path, std::string bytes, const std::optional<std::string>& named = {});

}  // namespace hw
