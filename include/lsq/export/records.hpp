// The syntax of a saved object: a head, named lists of numbers, and a checksum. See docs/saving.md.
//
// RecordWriter and RecordReader have the same calls, so that one function states the records of an
// object for both. A reader takes memory only in proportion to the text that it has read.
#pragma once

#include <array>
#include <functional>
#include <istream>
#include <map>
#include <ostream>
#include <vector>

#include "lsq/detail/buffer.hpp"
#include "lsq/detail/checks.hpp"
#include "lsq/export/number_text.hpp"

namespace lsq::detail {

/// It rises with any change that an older reader would take wrongly.
inline constexpr int format_version = 1;

/// CRC-32, as in zlib, of words that are each followed by one space.
class Checksum {
 public:
  void add(std::string_view word) {
    for (const char c : word) add(c);
    add(' ');
  }

  [[nodiscard]] std::uint32_t value() const { return ~state_; }
  [[nodiscard]] std::string text() const {
    std::string digits;
    for (int shift = 28; shift >= 0; shift -= 4) digits += hex_digits[value() >> shift & 15U];
    return digits;
  }

 private:
  static constexpr std::array<std::uint32_t, 256> table = [] {
    constexpr std::uint32_t polynomial = 0xedb88320;
    std::array<std::uint32_t, 256> entries{};
    for (std::uint32_t byte = 0; std::uint32_t & entry : entries) {
      entry = byte++;
      for (int bit = 0; bit < 8; ++bit) entry = entry >> 1U ^ (entry & 1U) * polynomial;
    }
    return entries;
  }();

  void add(char c) {
    state_ = table[(state_ ^ static_cast<unsigned char>(c)) & 255U] ^ state_ >> 8U;
  }

  std::uint32_t state_ = ~std::uint32_t{0};
};

/// What a text holds: a "fit" or an "accumulator", of which scalar.
struct ObjectKind {
  std::string_view object;
  std::string_view scalar;

  template <class Scalar>
  static ObjectKind of(std::string_view object) {
    return {object, std::same_as<Scalar, float>    ? "float"
                    : std::same_as<Scalar, double> ? "double"
                                                   : "long_double"};
  }
};

template <class... Parts>
[[noreturn]] void refuse_damaged(Parts... parts) {
  fail("the saved text is damaged: ", parts...);
}

/// What the numbers of a record may be.
struct Allowed {
  enum class Kind { any, finite, not_negative, positive, whole };
  Kind kind = Kind::any;
  Index least = 0;  ///< of a whole number
  Index most = 0;

  static Allowed finite() { return {Kind::finite}; }
  static Allowed not_negative() { return {Kind::not_negative}; }
  static Allowed positive() { return {Kind::positive}; }
  static Allowed whole(Index least, Index most) { return {Kind::whole, least, most}; }

  template <class T>
  [[nodiscard]] bool holds(T x) const {
    if (kind == Kind::any || !is_finite(x)) return kind == Kind::any;
    if (kind == Kind::whole) return x >= T(least) && x <= T(most) && x == std::floor(x);
    return kind == Kind::finite || x > 0 || (x == 0 && kind == Kind::not_negative);
  }
};

template <class T>
class RecordWriter {
 public:
  static constexpr bool reads = false;

  RecordWriter(std::ostream& stream, ObjectKind kind) : stream_(stream) {
    word("lsq", "");
    word(std::to_string(format_version)), word(kind.object), word(kind.scalar);
  }

  /// Whether there is a record of this name, which only the writer knows beforehand.
  bool has(const std::string& /*name*/, bool present) const { return present; }
  /// A record without numbers, which is there or not.
  bool flag(const std::string& name, bool set) {
    if (set) word(name, "\n");
    return set;
  }

  /// A record of part(item) for each item. An empty one is left out.
  template <class Item, class Part = std::identity>
  void list(const std::string& name, const Scratch<Item>& items, std::int64_t /*count*/,
            Allowed /*allowed*/ = {}, Part part = {}) {
    flag(name, !items.empty());
    for (Item item : items) number(static_cast<T>(std::invoke(part, item)));
  }
  template <class Field>
  void value(const std::string& name, const Field& field, Allowed /*allowed*/ = {}) {
    word(name, "\n");
    number(static_cast<T>(field));
  }

  void finish() {
    word("end", "\n");
    text_ += ' ' + checksum_.text() + '\n';
    stream_.write(text_.data(), static_cast<std::streamsize>(text_.size())).flush();
    if (!stream_) fail("save could not write to the stream");
  }

 private:
  void number(T x) {
    constexpr std::size_t line_width = 100;
    const std::string text = exact_text(x);
    word(text, text_.size() - line_start_ + text.size() < line_width ? " " : "\n  ");
  }

  void word(std::string_view text, std::string_view gap = " ") {
    if (gap.starts_with('\n')) line_start_ = text_.size() + 1;
    (text_ += gap) += text;
    checksum_.add(text);
  }

  std::ostream& stream_;
  std::string text_;
  std::size_t line_start_ = 0;
  Checksum checksum_;
};

template <class T>
class RecordReader {
 public:
  static constexpr bool reads = true;

  /// Reads one object, and no further.
  RecordReader(std::istream& stream, ObjectKind wanted) : source_(stream.rdbuf()) {
    if (stream.good()) stream.peek();  // which fails on a folder
    if (!stream) fail("load cannot read the stream: it is not open, or has failed");
    read_version();
    const std::string object = word(), scalar = word();
    const std::string unreadable = read_records();
    if (object != wanted.object) {
      fail("the stream holds a saved ", object, ": use ",
           object == "fit" ? "load" : "load_accumulator");
    }
    if (scalar != wanted.scalar) {
      fail("the saved ", object, " is not of ", wanted.scalar, ": name its scalar, as in load<",
           scalar == "long_double" ? "long double" : scalar, ">");
    }
    if (!unreadable.empty()) {
      fail("the saved text has ", unreadable, ", which this machine's ", scalar,
           " cannot hold exactly");
    }
  }

  bool has(const std::string& name, bool /*present*/ = false) const {
    return records_.contains(name);
  }
  bool flag(const std::string& name, bool /*set*/ = false) {
    const bool set = has(name);
    take(name, 0, {});
    return set;
  }
  [[nodiscard]] Index count(const std::string& name) const {
    return has(name) ? static_cast<Index>(records_.at(name).size()) : 0;
  }

  template <class Item, class Part = std::identity>
  void list(const std::string& name, Scratch<Item>& items, std::int64_t count, Allowed allowed = {},
            Part part = {}) {
    const std::vector<T> numbers = take(name, count, allowed);
    if (items.size() != count) items.assign_zeros(static_cast<Index>(count));
    for (Index i = 0; const T number : numbers) assign(std::invoke(part, items[i++]), number);
  }
  template <class Field>
  void value(const std::string& name, Field& field, Allowed allowed = {}) {
    assign(field, take(name, 1, allowed)[0]);
  }

  /// Removes a record, which must have so many numbers.
  std::vector<T> take(const std::string& name, std::int64_t expected, Allowed allowed) {
    if (count(name) != expected) {
      refuse_damaged(name, " has ", count(name), " numbers, not ", expected);
    }
    if (!has(name)) return {};
    std::vector<T> numbers = std::move(records_.extract(name).mapped());
    for (const T number : numbers) {
      if (!allowed.holds(number)) refuse_damaged(name, " holds ", number);
    }
    return numbers;
  }

  /// A record that nothing has asked for would be dropped in silence.
  void finish() const {
    if (records_.empty()) return;
    fail("the saved text has a record ", records_.begin()->first,
         ", which this release of lsq does not expect");
  }

 private:
  template <class Field>
  static void assign(Field& field, T number) {
    field = static_cast<Field>(number);
  }

  void read_version() {
    const std::string first = spelled();
    if (first.empty()) fail("the stream has ended: there is nothing to load");
    if (first != "lsq" && first != "\xEF\xBB\xBFlsq") {  // editors may add a byte order mark
      fail("the stream does not hold what lsq::save writes");
    }
    checksum_.add("lsq");
    const int version = whole_number(word()).value_or(0);
    if (version < 1) refuse_damaged("it names no version");
    if (version > format_version) {
      fail("the saved text is of format ", version, ", from a newer lsq: this one reads up to ",
           format_version);
    }
  }

  /// Returns the first word that should be a number and is none, for after the checksum.
  std::string read_records() {
    std::string unreadable;
    std::vector<T>* record = nullptr;
    for (std::string text = word(); text != "end"; text = word()) {
      if (text[0] >= 'a' && text[0] <= 'z') {
        if (records_.contains(text)) refuse_damaged(text, " stands twice");
        record = &records_[text];
      } else if (record == nullptr) {
        refuse_damaged("its first record has no name");
      } else if (const std::optional<T> number = exact_number<T>(text)) {
        record->push_back(*number);
      } else if (unreadable.empty()) {
        unreadable = text;
      }
    }
    const std::string expected = checksum_.text(), found = spelled();
    if (found.size() < expected.size() && expected.starts_with(found)) refuse_cut();
    if (found != expected) refuse_damaged("it was altered, as its checksum shows");
    return unreadable;
  }

  [[noreturn]] static void refuse_cut() { fail("the saved text is cut short"); }

  /// Any word but the last, which alone may end with the stream.
  std::string word() {
    std::string text = spelled();
    if (ended_) refuse_cut();
    checksum_.add(text);
    return text;
  }

  /// The next word, up to `longest` characters of it. It takes the space or line end after it too.
  std::string spelled() {
    constexpr std::size_t longest = 64;  // a number of 113 bits takes 40
    std::string text;
    while (text.size() < longest) {
      if (--room_ < 0) refuse_damaged("it has no end");
      const int c = source_->sbumpc();
      ended_ = c == std::char_traits<char>::eof();
      const bool space = c == ' ' || c == '\n' || c == '\r' || c == '\t';
      if (c == '\r' && source_->sgetc() == '\n') source_->sbumpc();
      if (ended_ || (space && !text.empty())) break;
      if (!space) text += static_cast<char>(c);
    }
    return text;
  }

  std::streambuf* source_;
  std::int64_t room_ = std::int64_t{1} << 35U;  ///< characters: more than `max_columns` can need
  bool ended_ = false;
  Checksum checksum_;
  std::map<std::string, std::vector<T>> records_;
};

}  // namespace lsq::detail
