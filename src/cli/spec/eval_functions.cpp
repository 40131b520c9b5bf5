#include "cli/spec/eval_functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>

#include "cli/spec/limits.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

constexpr auto signatures = std::to_array<Signature>({
    {"np.random.uniform", "uniform", 0, 2, true, "low", "high"},
    {"np.random.randint", "randrange", 1, 2, true, "low", "high"},
    {"np.random.choice", "np.choice", 1, 1, true, "a"},
    {"np.random.normal", "normal", 0, 2, true, "loc", "scale"},
    {"np.random.randn", "normal", 0, 0, true},
    {"np.random.rand", "uniform", 0, 0, true},
    {"np.random.random", "uniform", 0, 0, true},
    {"random.uniform", "uniform", 2, 2, true, "a", "b"},
    {"random.randint", "randint", 2, 2, true, "a", "b"},
    {"random.randrange", "randrange", 1, 3, true},
    {"random.choice", "choice", 1, 1, true, "seq"},
    {"random.gauss", "normal", 0, 2, true, "mu", "sigma"},
    {"random.normalvariate", "normal", 0, 2, true, "mu", "sigma"},
    {"random.random", "uniform", 0, 0, true},
    {"int", "int"},
    {"float", "float"},
    {"round", "round", 1, 2},
    {"abs", "abs"},
    {"min", "min", 1, SIZE_MAX},
    {"max", "max", 1, SIZE_MAX},
    {"pow", "**", 2, 2},
    {"len", "len"},
    {"list", "list"},
    {"range", "range", 1, 3},
    {"np.power", "**", 2, 2},
    {"np.exp", "exp"},
    {"np.log", "log"},
    {"np.log2", "log2"},
    {"np.log10", "log10"},
    {"np.sqrt", "sqrt"},
    {"math.exp", "exp"},
    {"math.log", "log"},
    {"math.log2", "log2"},
    {"math.log10", "log10"},
    {"math.sqrt", "sqrt"},
    {"math.floor", "floor"},
    {"math.ceil", "ceil"},
});

bool is_integral(const Value& value) {
  return value.kind() == Value::Kind::Integer || value.kind() == Value::Kind::Bool;
}

double real_operand(const Value& value) {
  const std::optional<double> number = value.number();
  if (!number) {
    throw InputError(detail::brief(value) + " is not a number");
  }
  return *number;
}

std::int64_t integer_operand(const Value& value) {
  return value.kind() == Value::Kind::Bool ? static_cast<std::int64_t>(value.as<bool>())
                                           : value.as<std::int64_t>("an argument");
}

Value finite_result(std::string_view name, double result) {
  if (!std::isfinite(result)) {
    throw InputError(detail::in_quotes(name) + " gives no finite number");
  }
  return result;
}

std::int64_t integer_operation(std::string_view symbol, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  bool overflows = false;
  if (symbol == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (symbol == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (symbol == "**") {
    const std::int64_t root = right > 1 ? integer_operation("**", left, right / 2) : 1;
    return integer_operation("*", integer_operation("*", root, root), right % 2 == 1 ? left : 1);
  } else if (right == -1) {
    return symbol == "%" ? 0 : integer_operation("-", 0, left);
  } else {
    // Python rounds a quotient down, where C++ rounds it towards zero.
    const std::int64_t correction = left % right != 0 && (left < 0) != (right < 0) ? 1 : 0;
    return symbol == "%" ? (left % right) + (correction * right) : (left / right) - correction;
  }
  if (overflows) {
    throw InputError("an integer grows past 64 bits");
  }
  return result;
}

double real_operation(std::string_view symbol, double left, double right) {
  if (symbol == "+" || symbol == "-") {
    return symbol == "+" ? left + right : left - right;
  }
  if (symbol == "*" || symbol == "/") {
    return symbol == "*" ? left * right : left / right;
  }
  if (symbol == "**") {
    return std::pow(left, right);
  }
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) {
    remainder += right;
  }
  return symbol == "%" ? remainder : std::round((left - remainder) / right);
}

Value::List repeated(const Value::List& items, std::int64_t times) {
  // Flat lists only, so that the result is bounded before it is made.
  const bool is_flat =
      std::ranges::all_of(items, [](const Value& item) { return item.number().has_value(); });
  if (!is_flat || static_cast<double>(items.size()) * static_cast<double>(times) > max_eval_steps) {
    throw InputError(
        fmt::format("only a list of numbers can be repeated, to at most {} items", max_eval_steps));
  }
  Value::List result;
  for (; times > 0 && !items.empty(); --times) {
    result.insert(result.end(), items.begin(), items.end());
  }
  return result;
}

Value arithmetic(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "*" && left.kind() == Value::Kind::List) {
    return Value::list(repeated(left.items(), integer_operand(right)));
  }
  const double first = real_operand(left);
  const double second = real_operand(right);
  if (second == 0 && (symbol == "/" || symbol == "//" || symbol == "%")) {
    throw InputError("it divides by zero");
  }
  if (is_integral(left) && is_integral(right) && symbol != "/" && (symbol != "**" || second >= 0)) {
    return integer_operation(symbol, integer_operand(left), integer_operand(right));
  }
  return finite_result(symbol, real_operation(symbol, first, second));
}

Value item_at(const Value& list, const Value& index) {
  const Value::List& items = list.items("what is indexed");
  const std::int64_t given = integer_operand(index);
  const std::int64_t position = given < 0 ? given + std::ssize(items) : given;
  if (position < 0 || position >= std::ssize(items)) {
    throw InputError(fmt::format("{} has no item {}", detail::brief(list), given));
  }
  return items[static_cast<std::size_t>(position)];
}

Value::List integer_range(const Value::List& arguments) {
  const bool has_start = arguments.size() > 1;
  const std::int64_t stop = integer_operand(arguments[has_start ? 1 : 0]);
  const std::int64_t step = arguments.size() > 2 ? integer_operand(arguments[2]) : 1;
  if (step == 0) {
    throw InputError("the step of a range is 0");
  }
  Value::List items;
  for (std::int64_t next = has_start ? integer_operand(arguments[0]) : 0;
       step > 0 ? next < stop : next > stop; next = integer_operation("+", next, step)) {
    if (items.size() == max_eval_steps) {
      throw InputError(fmt::format("a range has more than the limit of {} items", max_eval_steps));
    }
    items.emplace_back(next);
  }
  return items;
}

Value extreme(std::string_view name, const Value::List& arguments) {
  const Value::List& items = arguments.size() == 1 ? arguments[0].items("the argument") : arguments;
  if (items.empty()) {
    throw InputError(std::string(name) + " is given an empty list");
  }
  return name == "min" ? *std::ranges::min_element(items, {}, real_operand)
                       : *std::ranges::max_element(items, {}, real_operand);
}

/// Through decimal digits, as Python does it: scaling would round 2.675 up.
Value rounded_to(const Value& number, std::int64_t places) {
  if (places < 0 || places > 100) {
    throw InputError("round takes from 0 to 100 places");
  }
  if (is_integral(number)) {
    return number;
  }
  double real = real_operand(number);
  std::array<char, 512> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), real,
                                        std::chars_format::fixed, static_cast<int>(places))
                              .ptr;
  std::from_chars(digits.data(), end, real);
  return real;
}

Value function_of_number(std::string_view name, const Value& number) {
  struct RealFunction {
    std::string_view name;
    double (*apply)(double);
    bool gives_integer = false;
  };
  static constexpr auto functions = std::to_array<RealFunction>({
      {"float", [](double x) { return x; }},
      {"exp", [](double x) { return std::exp(x); }},
      {"log", [](double x) { return std::log(x); }},
      {"log2", [](double x) { return std::log2(x); }},
      {"log10", [](double x) { return std::log10(x); }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"int", [](double x) { return std::trunc(x); }, true},
      {"round", [](double x) { return std::nearbyint(x); }, true},
      {"floor", [](double x) { return std::floor(x); }, true},
      {"ceil", [](double x) { return std::ceil(x); }, true},
  });
  const RealFunction& function = *std::ranges::find(functions, name, &RealFunction::name);
  if (function.gives_integer && is_integral(number)) {
    return integer_operand(number);
  }
  const Value result = finite_result(name, function.apply(real_operand(number)));
  return function.gives_integer ? Value(result.as<std::int64_t>("the result")) : result;
}

/// As in Python, true equals 1.
bool are_equal(const Value& left, const Value& right) {
  const bool has_bool = left.kind() == Value::Kind::Bool || right.kind() == Value::Kind::Bool;
  return has_bool ? left.number() == right.number() : left == right;
}

bool compares_so(const Value& left, std::string_view symbol, const Value& right) {
  if (symbol == "==" || symbol == "!=") {
    return are_equal(left, right) == (symbol == "==");
  }
  const double first = real_operand(left);
  const double second = real_operand(right);
  return (symbol[0] == '<' ? first < second : first > second) ||
         (symbol.ends_with('=') && first == second);
}

bool holds_all_along(const Value::List& chain) {
  for (std::size_t i = 1; i < chain.size(); i += 2) {
    if (!compares_so(chain[i - 1], chain[i].text(), chain[i + 1])) {
      return false;
    }
  }
  return true;
}

Draw one_of(Value::List options) {
  if (options.empty()) {
    throw InputError("there is nothing to draw from");
  }
  return {.options = std::move(options)};
}

Draw real_draw(std::string_view name, const Value::List& arguments) {
  const double first = arguments.empty() ? 0 : real_operand(arguments[0]);
  const double second = arguments.size() < 2 ? 1 : real_operand(arguments[1]);
  if (second == (name == "normal" ? 0 : first)) {
    return one_of({first});
  }
  return {.distribution = name == "normal"
                              ? randn(first, second)
                              : uniform(std::min(first, second), std::max(first, second))};
}

}  // namespace

const Signature& signature_of(std::string_view spelling) {
  const std::string wanted = spelling.starts_with("numpy.") ? "np" + std::string(spelling.substr(5))
                                                            : std::string(spelling);
  const auto* const found = std::ranges::find(signatures, wanted, &Signature::spelling);
  if (found != signatures.end()) {
    return *found;
  }
  std::vector<std::string> known;
  known.reserve(signatures.size());
  for (const Signature& signature : signatures) {
    known.emplace_back(signature.spelling);
  }
  throw InputError(fmt::format("'{}' is not a known function (the nearest is '{}')", spelling,
                               *detail::nearest_name(wanted, known)));
}

bool truth_of(const Value& value) {
  if (!value.number()) {
    throw InputError(detail::brief(value) + " is neither true nor false");
  }
  return value.number() != 0.0;
}

Value apply_function(std::string_view name, const Value::List& arguments) {
  const Value& first = arguments[0];
  if (name == "[]") {
    return item_at(first, arguments[1]);
  }
  if (name.find_first_of("+-*/%") == 0) {
    return arithmetic(name, first, arguments[1]);
  }
  if (name == "compare") {
    return holds_all_along(arguments);
  }
  if (name == "in") {
    return std::ranges::any_of(arguments[1].items("what follows 'in'"),
                               [&](const Value& item) { return are_equal(first, item); });
  }
  if (name == "not") {
    return !truth_of(first);
  }
  if (name == "range") {
    return Value::list(integer_range(arguments));
  }
  if (name == "len" || name == "list") {
    const Value::List& items = first.items("the argument");
    return name == "len" ? Value(items.size()) : first;
  }
  if (name == "min" || name == "max") {
    return extreme(name, arguments);
  }
  if (name == "abs") {
    return arithmetic("*", real_operand(first) < 0 ? -1 : 1, first);
  }
  return arguments.size() == 2 ? rounded_to(first, integer_operand(arguments[1]))
                               : function_of_number(name, first);
}

Draw draw_from(std::string_view name, const Value::List& arguments) {
  if (name == "uniform" || name == "normal") {
    return real_draw(name, arguments);
  }
  if (name == "choice" || (name == "np.choice" && !is_integral(arguments[0]))) {
    return one_of(arguments[0].items("the argument of choice"));
  }
  if (arguments.size() == 3) {
    return one_of(integer_range(arguments));
  }
  // random.randint includes its upper bound; np.random.randint and random.randrange do not.
  const std::int64_t end =
      integer_operation("+", integer_operand(arguments.back()), name == "randint" ? 1 : 0);
  return {.distribution = randint(arguments.size() == 2 ? integer_operand(arguments[0]) : 0, end)};
}

}  // namespace rung::spec
