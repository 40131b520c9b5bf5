#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace rung {

struct Field;

namespace detail {

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class T>
concept Enum = std::is_enum_v<T>;

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

}  // namespace detail

/// Null, a boolean, an integer, a real (NaN and the infinities included), text, a list or a map.
///
/// Braces always mean a map: `{{"a", 1}, {"b", 2}}`. A list is a `std::vector` or `Value::list`.
class Value {
 public:
  enum class Kind { Null, Bool, Integer, Real, Text, List, Map };
  using List = std::vector<Value>;
  using Map = std::vector<Field>;

  Value() = default;
  Value(std::nullptr_t);
  template <std::same_as<bool> T>
  Value(T flag) : Value(from_bool(flag)) {}
  template <detail::Integer T>
  Value(T number)
      : Value(std::unsigned_integral<T> ? from_unsigned(static_cast<std::uint64_t>(number))
                                        : from_signed(static_cast<std::int64_t>(number))) {}
  template <std::floating_point T>
  Value(T number) : Value(from_real(static_cast<double>(number))) {}
  /// An enumerator is kept as its number. The `+` makes an integer of a `char` or a `bool`.
  template <detail::Enum T>
  Value(T enumerator) : Value(+static_cast<std::underlying_type_t<T>>(enumerator)) {}
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  template <class T>
    requires std::convertible_to<const T&, Value>
  Value(const std::vector<T>& items) : Value(list(List(items.begin(), items.end()))) {}
  Value(std::initializer_list<Field> fields);

  // Inlined, these make GCC warn falsely of uninitialised memory in the caller's code.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  static Value list(List items);
  /// Sorts the fields by key. Throws `InputError` if a key repeats.
  static Value map(Map fields);
  static Value map();

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is_null() const { return kind() == Kind::Null; }

  /// The value as a `bool`, any integer, floating or enum type, `std::string`, `Value`, or a
  /// `std::vector` of these. Throws `InputError`, calling the value `name`, if that would lose
  /// something: 2.7 is no `int`, 1e7 is one. Rounding a real to `float` is not a loss.
  template <class T>
  T as(std::string_view name = "the value") const;

  /// An integer, a real or a boolean as a `double`; nothing for the other kinds.
  std::optional<double> number() const;

  // These three throw `InputError` for another kind.
  const std::string& text(std::string_view name = "the value") const;
  const List& items(std::string_view name = "the value") const;
  const Map& fields(std::string_view name = "the value") const;

  /// The value at a path of map keys and list positions, such as `layers/0/width`, or null.
  const Value* find(std::string_view path) const;
  /// Sets the value at a path, making maps on the way.
  void set(std::string_view path, Value value);
  /// Removes a map entry, if it is there.
  void erase(std::string_view path);

  /// Numbers compare by value (1 equals 1.0), and NaN equals NaN.
  friend bool operator==(const Value& left, const Value& right);

 private:
  // Clang refuses inline code that builds `data_` while `Field` is incomplete.
  static Value from_bool(bool flag);
  static Value from_signed(std::int64_t number);
  static Value from_unsigned(std::uint64_t number);
  static Value from_real(double number);

  bool as_bool(std::string_view name) const;
  std::int64_t as_integer(std::string_view name, std::int64_t low, std::uint64_t high) const;
  double as_real(std::string_view name, long double largest) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Map> data_;
};

/// One entry of a map or a result.
struct Field {
  Field(std::string field_key, Value field_value)
      : key(std::move(field_key)), value(std::move(field_value)) {}

  friend bool operator==(const Field&, const Field&) = default;

  std::string key;
  Value value;
};

/// Writes one line of JSON, with non-finite numbers as bare `NaN`, `Infinity` and `-Infinity`.
std::ostream& operator<<(std::ostream& out, const Value& value);
std::string to_string(const Value& value);

template <class T>
T Value::as(std::string_view name) const {
  if constexpr (std::same_as<T, Value>) {
    return *this;
  } else if constexpr (std::same_as<T, bool>) {
    return as_bool(name);
  } else if constexpr (detail::Integer<T>) {
    using Limits = std::numeric_limits<T>;
    return static_cast<T>(as_integer(name, Limits::min(), Limits::max()));
  } else if constexpr (detail::Enum<T>) {
    using Limits = std::numeric_limits<std::underlying_type_t<T>>;
    return static_cast<T>(as_integer(name, Limits::min(), Limits::max()));
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(as_real(name, std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, std::string>) {
    return text(name);
  } else {
    static_assert(
        detail::is_vector<T>,
        "rung reads bool, integers, reals, enums, std::string, Value and vectors of these");
    T converted;
    for (const Value& item : items(name)) {
      converted.push_back(item.as<typename T::value_type>(name));
    }
    return converted;
  }
}

}  // namespace rung
