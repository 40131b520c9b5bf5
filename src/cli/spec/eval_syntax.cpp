#include "cli/spec/eval_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numbers>
#include <utility>

#include "cli/spec/eval_functions.hpp"
#include "cli/spec/limits.hpp"
#include "cli/spec/plain_scalar.hpp"
#include "core/base/paths.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}
bool is_digit_character(char c) { return c >= '0' && c <= '9'; }

Expression operation(std::string_view symbol, Expression left, Expression right) {
  Expression call{.kind = Expression::Kind::Call, .name = std::string(symbol)};
  call.operands.push_back(std::move(left));
  call.operands.push_back(std::move(right));
  return call;
}

Expression negated(Expression operand) {
  Expression call{.kind = Expression::Kind::Call, .name = "not"};
  call.operands.push_back(std::move(operand));
  return call;
}

std::optional<Value> named_constant(std::string_view name) {
  if (name == "True" || name == "False") {
    return name == "True";
  }
  if (name == "np.pi" || name == "math.pi") {
    return std::numbers::pi;
  }
  if (name == "np.e" || name == "math.e") {
    return std::numbers::e;
  }
  return name == "None" ? std::optional(Value()) : std::nullopt;
}

/// Recursive descent, with Python's precedence.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, bool is_condition)
      : rest_(text), is_condition_(is_condition) {
    if (text.size() > max_eval_bytes) {
      throw InputError(fmt::format("it is longer than the limit of {} bytes", max_eval_bytes));
    }
  }

  Expression whole() {
    Expression expression = any();
    skip_spaces();
    if (!rest_.empty()) {
      refuse_rest();
    }
    return expression;
  }

 private:
  Expression any() { return is_condition_ ? disjunction() : sum(); }

  Expression disjunction() {
    Expression left = conjunction();
    while (take_word("or")) {
      left = operation("or", std::move(left), conjunction());
    }
    return left;
  }

  Expression conjunction() {
    Expression left = negation();
    while (take_word("and")) {
      left = operation("and", std::move(left), negation());
    }
    return left;
  }

  Expression negation() {
    bool is_negated = false;
    while (take_word("not")) {
      is_negated = !is_negated;
    }
    return is_negated ? negated(comparison()) : comparison();
  }

  Expression comparison() {
    Expression left = sum();
    if (take_word("not")) {
      expect("in");
      return negated(operation("in", std::move(left), sum()));
    }
    if (take_word("in")) {
      return operation("in", std::move(left), sum());
    }
    const auto take_symbol = [&] { return take_any({"==", "!=", "<=", ">=", "<", ">"}); };
    const std::string_view first = take_symbol();
    if (first.empty()) {
      return left;
    }
    // A chain is one call, with each symbol between its operands.
    Expression chain{.kind = Expression::Kind::Call, .name = "compare"};
    chain.operands.push_back(std::move(left));
    for (std::string_view symbol = first; !symbol.empty(); symbol = take_symbol()) {
      chain.operands.push_back({.constant = symbol});
      chain.operands.push_back(sum());
    }
    return chain;
  }

  Expression sum() {
    Expression left = product();
    for (std::string_view symbol; !(symbol = take_any({"+", "-"})).empty();) {
      left = operation(symbol, std::move(left), product());
    }
    return left;
  }

  Expression product() {
    Expression left = signed_power();
    for (std::string_view symbol; !(symbol = take_any({"*", "//", "/", "%"})).empty();) {
      left = operation(symbol, std::move(left), signed_power());
    }
    return left;
  }

  /// Every recursion passes through here.
  Expression signed_power() {
    if (++depth_ > max_eval_nesting) {
      throw InputError(
          fmt::format("it is nested more than {} deep, which is the limit", max_eval_nesting));
    }
    const std::string_view sign = take_any({"+", "-"});
    Expression result = sign.empty() ? indexed() : operation(sign, {.constant = 0}, signed_power());
    if (take("**")) {
      result = operation("**", std::move(result), signed_power());
    }
    --depth_;
    return result;
  }

  Expression indexed() {
    Expression result = atom();
    while (take("[")) {
      result = operation("[]", std::move(result), sum());
      expect("]");
    }
    return result;
  }

  Expression atom() {
    if (take("(")) {
      return sequence(")");
    }
    if (take("[")) {
      return sequence("]");
    }
    if (is_at_quote()) {
      return {.constant = quoted()};
    }
    if (!rest_.empty() && (is_digit_character(rest_[0]) || rest_[0] == '.')) {
      return {.constant = number()};
    }
    return named();
  }

  /// A list, a tuple, a comprehension or a value in parentheses, after its opening.
  Expression sequence(std::string_view closing) {
    Expression list{.kind = Expression::Kind::List};
    while (!take(closing)) {
      list.operands.push_back(any());
      if (list.operands.size() == 1 && closing == ")" && take(")")) {
        return std::move(list.operands[0]);
      }
      if (list.operands.size() == 1 && closing == "]" && take_word("for")) {
        list.kind = Expression::Kind::Comprehension;
        list.name = word();
        if (!take_word("in")) {
          refuse_rest();
        }
        list.operands.push_back(sum());
      }
      if (list.kind != Expression::Kind::List || !take(",")) {
        expect(closing);
        break;
      }
    }
    return list;
  }

  Expression named() {
    std::string name = word();
    if (name == "spec") {
      return reference();
    }
    while (take(".")) {
      name += '.' + word();
    }
    if (take("(")) {
      return call(signature_of(name));
    }
    const std::optional<Value> constant = named_constant(name);
    return constant ? Expression{.constant = *constant}
                    : Expression{.kind = Expression::Kind::Variable, .name = name};
  }

  Expression reference() {
    if (member() != "config") {
      throw InputError("of spec, only spec.config can be read");
    }
    std::string path;
    while (const std::optional<std::string> part = member()) {
      path = detail::join_path(path, *part);
    }
    if (path.empty()) {
      throw InputError("spec.config needs a name after it, as in spec.config.lr");
    }
    return {.kind = Expression::Kind::Reference, .name = path};
  }

  /// `.name`, `["name"]` or `[0]`.
  std::optional<std::string> member() {
    if (take(".")) {
      return word();
    }
    const std::string_view before = rest_;
    if (take("[") && (is_at_quote() || (!rest_.empty() && is_digit_character(rest_[0])))) {
      std::string name = is_at_quote() ? quoted() : to_string(number());
      if (take("]")) {
        return name;
      }
    }
    rest_ = before;
    return std::nullopt;
  }

  Expression call(const Signature& signature) {
    Expression call{.kind = signature.is_draw ? Expression::Kind::Draw : Expression::Kind::Call,
                    .name = std::string(signature.name)};
    while (!take(")")) {
      skip_keyword(signature, call.operands.size());
      call.operands.push_back(sum());
      if (!take(",")) {
        expect(")");
        break;
      }
    }
    const std::size_t count = call.operands.size();
    if (count < signature.fewest_arguments || count > signature.most_arguments) {
      throw InputError(fmt::format("{} is not supported with {}{}", signature.spelling, count,
                                   count == 1 ? " argument" : " arguments"));
    }
    return call;
  }

  /// A keyword argument is accepted only in the position that it would have without the keyword.
  void skip_keyword(const Signature& signature, std::size_t position) {
    const std::string_view before = rest_;
    const std::string keyword(next_word());
    rest_.remove_prefix(keyword.size());
    if (keyword.empty() || !take("=")) {
      rest_ = before;
    } else if (position > 1 ||
               keyword != (position == 0 ? signature.first_keyword : signature.second_keyword)) {
      throw InputError(fmt::format("{} is not supported with '{}' as argument {}",
                                   signature.spelling, keyword, position + 1));
    }
  }

  Value number() {
    std::size_t length = 1;
    const auto is_exponent_sign = [&] {
      return (rest_[length] == '-' || rest_[length] == '+') && !rest_.starts_with("0x") &&
             (rest_[length - 1] == 'e' || rest_[length - 1] == 'E');
    };
    while (length < rest_.size() &&
           (is_word_character(rest_[length]) || rest_[length] == '.' || is_exponent_sign())) {
      ++length;
    }
    const std::optional<Value> value = number_from(rest_.substr(0, length));
    if (!value) {
      refuse_rest();
    }
    rest_.remove_prefix(length);
    return *value;
  }

  bool is_at_quote() {
    skip_spaces();
    return rest_.starts_with('"') || rest_.starts_with('\'');
  }

  std::string quoted() {
    const std::size_t end = rest_.find(rest_[0], 1);
    if (end == std::string_view::npos || rest_.find('\\') < end) {
      refuse_rest();
    }
    std::string text(rest_.substr(1, end - 1));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::string_view next_word() {
    skip_spaces();
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_character)};
  }

  std::string word() {
    std::string found(next_word());
    if (found.empty()) {
      refuse_rest();
    }
    rest_.remove_prefix(found.size());
    return found;
  }

  bool take_word(std::string_view wanted) { return next_word() == wanted && take(wanted); }

  bool take(std::string_view symbol) {
    skip_spaces();
    const bool is_next = rest_.starts_with(symbol);
    rest_.remove_prefix(is_next ? symbol.size() : 0);
    return is_next;
  }

  std::string_view take_any(std::initializer_list<std::string_view> symbols) {
    for (const std::string_view symbol : symbols) {
      if (take(symbol)) {
        return symbol;
      }
    }
    return {};
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) {
      refuse_rest();
    }
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
  }

  [[noreturn]] void refuse_rest() const {
    throw InputError(rest_.empty()
                         ? "it ends too early"
                         : fmt::format("it cannot be read from '{}' on", detail::cut(rest_, 40)));
  }

  std::string_view rest_;
  bool is_condition_;
  int depth_ = 0;
};

/// A condition reads a name that no comprehension binds as YAML's constant, or as a parameter.
void settle_variables(Expression& expression, std::vector<std::string>& bound, bool is_condition) {
  if (std::string& name = expression.name;
      expression.kind == Expression::Kind::Variable && std::ranges::count(bound, name) == 0) {
    if (!is_condition) {
      throw InputError(fmt::format(
          "the name '{}' is not known (a parameter is read as spec.config.NAME)", name));
    }
    if (name == "true" || name == "false" || name == "null") {
      expression = {.constant = name == "null" ? Value() : Value(name == "true")};
    } else {
      std::ranges::replace(name, '.', '/');
      expression.kind = Expression::Kind::Reference;
    }
  }
  for (Expression& operand : expression.operands) {
    const bool binds = expression.kind == Expression::Kind::Comprehension &&
                       &operand == expression.operands.data();
    bound.push_back(binds ? expression.name : "");
    settle_variables(operand, bound, is_condition);
    bound.pop_back();
  }
}

Expression parse_text(std::string_view text, bool is_condition) {
  Expression expression = ExpressionParser(text, is_condition).whole();
  std::vector<std::string> bound;
  settle_variables(expression, bound, is_condition);
  return expression;
}

}  // namespace

Expression parse_expression(std::string_view text) { return parse_text(text, false); }
Expression parse_condition(std::string_view text) { return parse_text(text, true); }

}  // namespace rung::spec
